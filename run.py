"""Runs aec from a clone, in a virtual environment that this script makes and keeps up to date.

python3 run.py demo     any aec command, with the base install in .venv
python3 run.py test     the tests, with the extras that install here in .venv-test; further arguments go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
NEED_TORCH = ("torch", "baselines", "dev")


def python_in(folder: Path, install) -> Path:
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    installed, wanted = folder / "installed.toml", (ROOT / "pyproject.toml").read_bytes()
    if not installed.exists() or installed.read_bytes() != wanted:
        print(f"Installing aec into {folder} ...", file=sys.stderr)
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        if not install(python):
            sys.exit("The installation failed. pip's message is above.")
        installed.write_bytes(wanted)
    return python


def pip(python: Path, *arguments: str, **streams) -> bool:
    command = [python, "-m", "pip", "install", "--quiet", *arguments]
    return subprocess.call(command, cwd=ROOT, stdout=sys.stderr, **streams) == 0


def install_base(python: Path) -> bool:
    return pip(python, "-e", ".")


def install_for_tests(python: Path) -> bool:
    """Every part of the extra `all` that this platform has. CI must have them all."""
    import tomllib

    extras = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    has_torch = install_cpu_torch(python, next(each for each in extras["dev"] if each.startswith("torch==")))
    if has_torch and pip(python, "-e", ".[all,dev]"):
        return True
    if os.environ.get("CI") or not pip(python, "-e", ".[test]"):
        return False
    for extra in [name for name in extras if name not in ("all", "test")]:
        if (extra in NEED_TORCH and not has_torch) or not pip(python, "-e", f".[{extra}]"):
            print(f"The extra {extra} cannot be installed here, so its tests will be skipped.", file=sys.stderr)
    print("To try those again, delete .venv-test/installed.toml.", file=sys.stderr)
    return True


def install_cpu_torch(python: Path, pinned: str) -> bool:
    """On Linux, the default index has the CUDA build, which is 2.7 GB."""
    if sys.platform != "linux":
        return pip(python, pinned)
    alone = ("--no-deps", f"{pinned}+cpu")
    # pip's own sources come first, since a mirror may be all that can be reached.
    return pip(python, *alone, stderr=subprocess.DEVNULL) or pip(python, *alone, "--index-url", CPU_INDEX)


def main(arguments: list) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is run by whatever Python a newcomer has
        sys.exit(f"aec needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if arguments[:1] == ["test"]:
        python = python_in(ROOT / ".venv-test", install_for_tests)
        return subprocess.call([python, "-m", "pytest", "--numprocesses=2", *arguments[1:]], cwd=ROOT)
    with subprocess.Popen([python_in(ROOT / ".venv", install_base), "-m", "aec", *arguments]) as command:
        while True:
            try:
                return command.wait()
            except KeyboardInterrupt:
                continue  # The command got the same Ctrl-C, and is closing its memory.


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
