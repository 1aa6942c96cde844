#!/usr/bin/env python3
"""check_wheels.py WHEEL...: each binary is for its wheel's platform, needs only what every such
system has, and exports only its entry points. For macOS this is all the testing there can be here.
"""

import re
import sys
import tempfile
import zipfile
from pathlib import Path

import lief

ENTRY_POINTS = {
    "_core": {"PyInit__core"},
    "padless_onnxruntime": {"CreateEpFactories", "ReleaseEpFactory"},
    "padless_litert": {
        f"{prefix}_{verb}_delegate"
        for prefix in ("padless_litert", "tflite_plugin")
        for verb in ("create", "destroy")
    },
}
# nanobind's exceptions, the replaceable operators new and delete, and what linkers add.
HARMLESS = r"nanobind|^_Z(n[aw]m|d[al]Pv)|^_(init|fini|_dso_handle|mh_dylib_header)$"


def check_linux(binary, wheel):
    assert binary.header.machine_type.name.lower() in wheel
    for library in binary.libraries:
        assert re.match(r"lib(c|m|dl|pthread)\.so|ld-linux", library), library
    for needed in binary.symbols_version_requirement:
        for version in needed.get_auxiliary_symbols():
            assert int(version.name.split(".")[1]) <= 28, version.name
    return {symbol.name for symbol in binary.exported_symbols if symbol.is_function}


def check_windows(binary, wheel):
    assert binary.header.machine.name == "AMD64"
    python = "python3" if "abi3" in wheel else "python311"
    for library in binary.libraries:
        assert re.fullmatch(rf"(kernel32|api-ms-win-.*|{python})\.dll", library.lower()), library
    return {entry.name for entry in binary.get_export().entries}


def check_macos(binary, wheel):
    assert binary.header.cpu_type.name == "ARM64"
    assert list(binary.build_version.minos[:2]) == [11, 0] and "macosx_11_0" in wheel
    assert binary.has_code_signature  # Or the system ends the process.
    assert not list(binary.rpaths)
    loaded = [entry.name for entry in binary.libraries if entry.command.name != "ID_DYLIB"]
    assert loaded == ["/usr/lib/libSystem.B.dylib"], loaded
    assert not any(
        entry.name.startswith("/") for entry in binary.libraries if entry.name not in loaded
    )
    # Only Python's symbols may be left for the process to supply. A weak binding is optional.
    for binding in binary.dyld_info.bindings:
        is_settled = binding.binding_class.name == "WEAK" or binding.library_ordinal == 1
        assert is_settled or re.match("__?Py", binding.symbol.name), binding.symbol.name
    return {symbol.name[1:] for symbol in binary.exported_symbols}


def check(wheel):
    checks = {"manylinux": check_linux, "win_": check_windows, "macosx": check_macos}
    check_binary = next(checks[system] for system in checks if system in wheel.name)
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(wheel).extractall(folder)
        for name, entry_points in ENTRY_POINTS.items():
            (file,) = (x for x in Path(folder).glob(f"padless/*{name}.*") if x.suffix != ".pyi")
            exported = check_binary(lief.parse(file), wheel.name)
            others = {name for name in exported - entry_points if not re.search(HARMLESS, name)}
            assert entry_points <= exported and not others, (file.name, sorted(others)[:20])
    print(f"{wheel.name}: passed")


if __name__ == "__main__":
    assert sys.argv[1:], __doc__
    for argument in sys.argv[1:]:
        check(Path(argument))
