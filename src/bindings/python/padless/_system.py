"""All that the package does differently on Linux, macOS and Windows."""

import ctypes
import os
import re
import signal
import struct
import subprocess
import sys
from pathlib import Path
from typing import NoReturn


def library_path(engine: str) -> Path:
    """Of the ONNX Runtime plugin, or of the LiteRT delegate."""
    names = {"win32": "padless_{}.dll", "darwin": "libpadless_{}.dylib"}
    path = Path(__file__).with_name(names.get(sys.platform, "libpadless_{}.so").format(engine))
    if path.is_file():
        return _loadable(path)
    part, headers = {
        "onnxruntime": ("plugin", "conda-forge's onnxruntime-cpp, 1.24 or later"),
        "litert": ("delegate", "Debian's libtensorflow-lite-dev, 2.14 or later"),
    }[engine]
    raise FileNotFoundError(
        f"padless was built without its {part}, since the engine's headers were neither found nor "
        f"could be fetched. Install it again with those in CMAKE_PREFIX_PATH, such as {headers}"
    )


if sys.platform == "win32":
    _kernel = ctypes.WinDLL("kernel32")
    _THIS_PROCESS = ctypes.c_void_p(-1)

    def _loadable(path: Path) -> Path:
        """ONNX Runtime refuses a library whose path has letters outside the code page."""
        short = ctypes.create_unicode_buffer(32768)
        if str(path).isascii() or not _kernel.GetShortPathNameW(
            str(path.parent), short, len(short)
        ):
            return path
        return Path(short.value, path.name)

    def peak_bytes() -> int:
        """The most memory that this process has had."""
        counters = ctypes.create_string_buffer(72)  # PROCESS_MEMORY_COUNTERS
        _kernel.K32GetProcessMemoryInfo(_THIS_PROCESS, counters, len(counters))
        return int(struct.unpack_from("Q", counters, 8)[0])

    def _job_that_ends_with_this_process() -> ctypes.c_void_p:
        """What its processes start in turn goes on, as it would without padless."""
        extended_limits, kill_on_close, silent_breakaway = 9, 0x2000, 0x1000
        limits = ctypes.create_string_buffer(144)  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        struct.pack_into("I", limits, 16, kill_on_close | silent_breakaway)
        _kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(_kernel.CreateJobObjectW(None, None))
        _kernel.SetInformationJobObject(job, extended_limits, limits, len(limits))
        return job

    def become(command: list[str]) -> NoReturn:
        """Windows cannot replace a process, so this one waits, and shares the program's fate."""
        for key in (signal.SIGINT, signal.SIGBREAK):  # The console tells the program too.
            signal.signal(key, lambda *_: None)
        program = subprocess.Popen(command)
        handle = ctypes.c_void_p(program._handle)  # type: ignore[attr-defined]
        _kernel.AssignProcessToJobObject(_job_that_ends_with_this_process(), handle)
        sys.exit(ctypes.c_int32(program.wait()).value)

else:

    def _loadable(path: Path) -> Path:
        return path

    def peak_bytes() -> int:
        """The most memory that this process has had."""
        if sys.platform == "darwin":
            import resource

            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        # On Linux, getrusage also counts the process that started this one.
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    def become(command: list[str]) -> NoReturn:
        """The program replaces this process, so it gets all signals and gives the exit status."""
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execv(command[0], command)
