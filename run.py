"""Runs aec from a clone, in a virtual environment that this script makes and keeps up to date.

python3 run.py demo     any aec command, with the base install in .venv
python3 run.py test     the tests, with every extra in .venv-test; further arguments go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent


def python_in(folder: Path, extras: str) -> Path:
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    installed, wanted = folder / "installed.toml", (ROOT / "pyproject.toml").read_bytes()
    if not installed.exists() or installed.read_bytes() != wanted:
        print(f"Installing aec into {folder} ...", file=sys.stderr)
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        if subprocess.call(
            [python, "-m", "pip", "install", "--quiet", "-e", f".{extras}"], cwd=ROOT, stdout=sys.stderr
        ):
            sys.exit("The installation failed. pip's message is above.")
        installed.write_bytes(wanted)
    return python


def main(arguments: list) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is run by whatever Python a newcomer has
        sys.exit(f"aec needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if arguments[:1] == ["test"]:
        python = python_in(ROOT / ".venv-test", "[all,dev]")
        return subprocess.call([python, "-m", "pytest", "--numprocesses=2", *arguments[1:]], cwd=ROOT)
    with subprocess.Popen([python_in(ROOT / ".venv", ""), "-m", "aec", *arguments]) as command:
        while True:
            try:
                return command.wait()
            except KeyboardInterrupt:
                continue  # The command got the same Ctrl-C, and is closing its memory.


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
