import pytest


@pytest.mark.parametrize("encoding", ["cp1252", "cp932"])
def test_output_under_a_code_page_spells_out_what_it_lacks(run, tmp_path, encoding):
    sweep = 'agents = ["random"]\nenvs = ["GoToObj"]\nframes = 0\nepisodes = 1\nvariant = "ก"\n'
    (tmp_path / "sweep.toml").write_text(sweep, encoding="utf-8")
    done = run("sweep", "sweep.toml", "--out", "out", "--workers", 1, PYTHONIOENCODING=encoding)
    assert done.returncode == 0, done.stderr
    assert r"random (\u0e01)" in done.stdout
