"""Make the checkout's virtual environment when it is missing or out of date, and run programs in it."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
PROGRAMS = HOME / ("Scripts" if os.name == "nt" else "bin")


def prepare(development: bool) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file runs before pip can check the version
        sys.exit("conspec needs Python 3.11 or later.")
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = HOME / ("development.stamp" if development else "runtime.stamp")
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Setting up .venv; this happens once.", file=sys.stderr)
    venv.create(HOME, with_pip=True, symlinks=os.name != "nt")
    target = ".[dev]" if development else "."
    install = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--editable", target]
    if subprocess.run(install, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        sys.exit("Could not install conspec's dependencies: see pip's message above.")
    stamp.write_text(wanted)
    (HOME / "runtime.stamp").write_text(wanted)


def run(program: str, arguments: list[str]) -> NoReturn:
    command = [str(PROGRAMS / program), *arguments]
    if os.name == "nt":  # exec there returns to the shell while the program still runs
        sys.exit(subprocess.run(command).returncode)
    os.execv(command[0], command)
