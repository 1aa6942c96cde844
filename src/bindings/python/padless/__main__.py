"""The commands of python -m padless."""

import sys

from padless import _run


def main() -> None:
    if sys.argv[1:2] == ["run"]:
        _run.main(sys.argv[2:])
    if sys.argv[1:2] != ["compare"]:
        print(f"{_run.USAGE}\n       python -m padless compare [--help] MODEL")
        sys.exit(0 if sys.argv[1:] in (["-h"], ["--help"]) else 2)
    from padless import _compare

    _compare.main(sys.argv[2:])


if __name__ == "__main__":
    main()
