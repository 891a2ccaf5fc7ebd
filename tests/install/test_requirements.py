"""What pyproject.toml declares, and what run.py installs for the tests."""

import ast
import re
import runpy
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def plain(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_every_direct_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [wanted for name, wanted in project["optional-dependencies"].items() if name not in ("test", "dev")]
    declared = {plain(requirement) for wanted in (project["dependencies"], *extras) for requirement in wanted}
    imported = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    packages = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names - {"aec"}
    providers = {"fast_downward": ["fast-downward-textworld"], **packages_distributions()}  # CI does not compile it.
    assert not {name for name in packages if not declared & set(map(plain, providers.get(name, [name])))}


@pytest.fixture
def install(monkeypatch):
    """Gives what pip installed on a Linux that lacks whatever matches a pattern, or None if the script gave up."""
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.delenv("CI", raising=False)

    def install(lacking):
        done = []

        def pip(command, **_):
            wanted = " ".join(command[5:])
            return 1 if re.search(lacking, wanted) else done.append(wanted) or 0

        monkeypatch.setattr("subprocess.call", pip)
        return done if runpy.run_path(ROOT / "run.py")["install_for_tests"]("python") else None

    return install


def test_torch_is_the_cpu_build_from_pips_own_sources_or_else_from_its_makers(install):
    torch, rest = install("nothing")
    assert torch.endswith("+cpu") and rest == "-e .[all,dev]"
    assert "+cpu --index-url" in install(r"\+cpu$")[0]


def test_an_extra_that_the_platform_lacks_is_left_out_except_in_ci(install, monkeypatch, capsys):
    assert {"-e .[baselines]", "-e .[ray]", "-e .[alfworld]", "-e .[dev]"} <= set(install("all|adventures"))
    assert "adventures cannot be installed" in capsys.readouterr().err
    assert not re.search("all|torch|baselines|dev", " ".join(install(r"\+cpu")))
    monkeypatch.setenv("CI", "true")
    assert install("all|adventures") is None
