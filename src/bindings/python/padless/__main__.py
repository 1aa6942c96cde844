"""The commands of python -m padless."""

import sys
from pathlib import Path

from padless import _run
from padless.onnxruntime import get_library_path


def main() -> None:
    if sys.argv[1:2] == ["run"]:
        _run.main(sys.argv[2:])
    if sys.argv[1:2] != ["compare"]:
        print(f"{_run.USAGE}\n       python -m padless compare [--help] MODEL")
        sys.exit(0 if sys.argv[1:] in (["-h"], ["--help"]) else 2)
    try:
        from padless import _compare
    except ModuleNotFoundError as error:
        sys.exit(f"{error}; compare needs it: pip install onnxruntime")
    _compare.main(sys.argv[2:], lambda: Path(get_library_path()))


if __name__ == "__main__":
    main()
