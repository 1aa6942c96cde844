"""Runs a Python program so that its ONNX Runtime sessions and LiteRT interpreters use padless."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import NoReturn

from padless._system import become

USAGE = "usage: python -m padless run (SCRIPT | -m MODULE | -c CODE | COMMAND) [ARGUMENT...]"


def _command_for(words: list[str]) -> list[str] | None:
    """Python gets the flags that this one got before `-m padless run`."""
    given = sys.orig_argv[1 : -len(words) - 1]
    flags = given[:-2] if given[-2:-1] == ["-m"] else []
    python = [sys.executable, *flags, *words]
    if words[0].startswith("-") or words[0].endswith(".py"):
        return python
    # This Python's own commands come first, also if its environment is not activated.
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if command := shutil.which(words[0], path=folders):
        return [command, *words[1:]]
    return python if Path(words[0]).exists() else None


def main(words: list[str]) -> NoReturn:
    if words[:1] in ([], ["-h"], ["--help"]):
        print(f"{USAGE}\n\n{__doc__}", file=sys.stdout if words else sys.stderr)
        sys.exit(0 if words else 2)
    command = _command_for(words)
    if command is None:
        print(f"padless run: {words[0]} is neither a file nor a command", file=sys.stderr)
        sys.exit(127)
    if sys.flags.ignore_environment or sys.flags.no_site:
        sys.exit("padless run reaches a program through PYTHONPATH, so leave out -E, -I and -S")
    startup = str(Path(__file__).with_name("_startup"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [startup, os.getenv("PYTHONPATH")]))
    try:
        become(command)
    except OSError as error:
        sys.exit(f"padless run: {command[0]}: {error.strerror}")
