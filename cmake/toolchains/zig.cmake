# Cross-compiles with the Clang inside Zig, which brings each system's C library and links a static
# libc++. `python-zig`, from PyPI's ziglang, must be on the path. PADLESS_TARGET is one of the four below.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PADLESS_TARGET)
if(PADLESS_TARGET STREQUAL "linux-x86_64")
  set(system Linux x86_64 x86_64-linux-gnu.2.28)
elseif(PADLESS_TARGET STREQUAL "linux-aarch64")
  set(system Linux aarch64 aarch64-linux-gnu.2.28)
  set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)
  set(PADLESS_DOT_PRODUCT_FLAG -mcpu=generic+v8_2a+dotprod)
elseif(PADLESS_TARGET STREQUAL "windows-x86_64")
  set(system Windows AMD64 x86_64-windows-gnu)
  set(CMAKE_CROSSCOMPILING_EMULATOR wine)
elseif(PADLESS_TARGET STREQUAL "macos-arm64")
  set(system Darwin arm64 aarch64-macos.11.0)
  set(PADLESS_DOT_PRODUCT_FLAG "")  # The oldest such CPU has them.
  set(CMAKE_INSTALL_NAME_TOOL /bin/false CACHE FILEPATH "")  # CMake insists on one, and never runs it.
else()
  message(FATAL_ERROR "PADLESS_TARGET is \"${PADLESS_TARGET}\", which zig.cmake does not know")
endif()
list(POP_FRONT system CMAKE_SYSTEM_NAME CMAKE_SYSTEM_PROCESSOR triple)

# CMake wants each tool to be one program.
find_program(PADLESS_ZIG python-zig REQUIRED)
function(padless_wrap_zig variable command)
  set(script ${CMAKE_BINARY_DIR}/zig/${command})
  list(JOIN ARGN " " flags)
  file(CONFIGURE OUTPUT ${script} @ONLY CONTENT [[#!/bin/sh
for word; do
  shift
  case $word in
    *CompilerId.c*) set -- "$@" -c "$word" ;;
    # Zig's linker for macOS makes no bundles, and reads no list of Python's symbols.
    -bundle) set -- "$@" -shared ;;
    -Wl,@*.sym) set -- "$@" -Wl,-undefined,dynamic_lookup ;;
    *) set -- "$@" "$word" ;;
  esac
done
exec '@PADLESS_ZIG@' @command@ @flags@ "$@"
]])
  file(CHMOD ${script} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(${variable} ${script} CACHE FILEPATH "")
endfunction()
# Unlike plain Clang, Zig adds debugging data, frame pointers, and checks without -O.
set(flags -target ${triple} -g0 -fno-sanitize=undefined)
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Darwin")
  list(APPEND flags -fomit-frame-pointer)
endif()
padless_wrap_zig(CMAKE_C_COMPILER cc ${flags})
padless_wrap_zig(CMAKE_CXX_COMPILER c++ ${flags})
padless_wrap_zig(CMAKE_AR ar)
padless_wrap_zig(CMAKE_RANLIB ranlib)
padless_wrap_zig(CMAKE_RC_COMPILER rc)
set(CMAKE_DISABLE_FIND_PACKAGE_OpenMP ON)
# The first link of each build type compiles the C and C++ libraries, which takes minutes. So
# CMake's probes only compile, as does its search for the compiler's name above.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

# This machine's own headers must not reach the compiler.
set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
