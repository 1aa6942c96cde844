# shellcheck shell=bash
# The part of ./run that builds and tests for other platforms, with zig.cmake.

all_targets=(linux-x86_64 linux-aarch64 windows-x86_64 macos-arm64)
declare -A wheel_tag=([linux-x86_64]=manylinux_2_28_x86_64 [linux-aarch64]=manylinux_2_28_aarch64
  [windows-x86_64]=win_amd64 [macos-arm64]=macosx_11_0_arm64)
declare -A conda_platform=([linux-x86_64]=linux-64 [linux-aarch64]=linux-aarch64
  [windows-x86_64]=win-64 [macos-arm64]=osx-arm64)

# choose_targets [--all | TARGET...]: sets `targets`, and installs what builds for them.
choose_targets() {
  targets=("$@")
  [[ $# -gt 0 && $1 != --all ]] || targets=("${all_targets[@]}")
  local target
  for target in "${targets[@]}"; do
    [[ -v wheel_tag[$target] ]] || { echo "$target is none of ${all_targets[*]}" >&2; exit 2; }
  done
  debian googletest
  onnxruntime
  newer_headers
  python_packages
  export ZIG_GLOBAL_CACHE_DIR=$build/zig ZIG_LOCAL_CACHE_DIR=$build/zig
}

# target_python TARGET VERSION: sets `python_home`.
target_python() {
  conda_forge "python$2-$1" --platform "${conda_platform[$1]}" "python=$2"
  python_home=$build/conda/python$2-$1
}

# cross_wheel TARGET VERSION PYTHON_TAG ABI_TAG
cross_wheel() {
  target_python "$1" "$2"
  build_wheel "wheel-$1" -Ccmake.toolchain-file="$root/cmake/toolchains/zig.cmake" -Cinstall.strip=false \
    -Ccmake.define.CMAKE_{MODULE,SHARED}_LINKER_FLAGS=-s -Ccmake.define.PADLESS_TARGET="$1" \
    -Ccmake.define.PADLESS_TARGET_PYTHON="$python_home"
  # The build tags a wheel for the Python that runs it.
  wheel tags --remove --python-tag "$3" --abi-tag "$4" --platform-tag "${wheel_tag[$1]}" \
    "$build/wheel-$1"/dist/*.whl
  mkdir -p "$build/dist"
  mv "$build/wheel-$1"/dist/*.whl "$build/dist"
}

cross_wheels() {
  choose_targets "$@"
  local target
  for target in "${targets[@]}"; do
    cross_wheel "$target" 3.12 cp312 abi3
    cross_wheel "$target" 3.11 cp311 cp311
  done
}

start_wine() {
  debian wine wine64
  export WINEPREFIX=$build/wine WINEDEBUG=-all
  # Microsoft's C and C++ libraries, where a program brings them, in place of Wine's incomplete ones.
  export WINEDLLOVERRIDES=ucrtbase,msvcp140,msvcp140_1,vcruntime140,vcruntime140_1=n,b
  [[ -d $WINEPREFIX ]] || wine winecfg -v win10 2>/dev/null
}

# Makes the root folder that qemu shows to Python. ONNX Runtime crashes on an x86 CPU's /proc/cpuinfo.
make_arm_root() {
  mkdir -p "$build/arm/proc"
  ln -sfn /usr/aarch64-linux-gnu/lib "$build/arm/lib"
  printf 'processor\t: %d\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd0c\nCPU revision\t: 0\n\n' \
    $(seq 0 $(($(nproc --all) - 1))) >"$build/arm/proc/cpuinfo"
}

# test_wheel TARGET VERSION: in that platform's own Python, with the engines' own wheels.
test_wheel() {
  target_python "$1" "$2"
  local site=$python_home/lib/python$2/site-packages python=("$python_home/bin/python") tests=({operators,plugin,run,litert})
  if [[ $1 == windows-x86_64 ]]; then
    site=$python_home/Lib/site-packages python=(wine "$python_home/python.exe")
    rm -f "$python_home/DLLs/_wmi.pyd"  # Wine 8 crashes in it, and Python manages without.
  elif [[ $1 == linux-aarch64 ]]; then
    make_arm_root
    python=(qemu-aarch64 -L "$build/arm" "${python[@]}")
    tests=(operators)  # The others start Python again, which needs the kernel's help.
    local -x PYTEST_ADDOPTS='-k "not spawn and not forkserver"'
  fi
  pip install -q --no-compile --disable-pip-version-check --upgrade --only-binary :all: --target "$site" \
    --python-version "$2" --platform "${wheel_tag[$1]}" --platform "${wheel_tag[$1]/_2_28/2014}" \
    --platform "${wheel_tag[$1]/_2_28/_2_27}" "$(grep ^ai-edge-litert "$root/requirements-dev.txt")" \
    "$build"/dist/*-"cp${2/./}"-*-"${wheel_tag[$1]}.whl" "$newest_onnxruntime" onnx pytest colorama
  echo "== The wheel for $1 on Python $2"
  cd "$root"
  tests=("${tests[@]/#/tests/python/test_}")
  local files log=$build/wheel-$1/tests-$2.log
  for files in "${tests[*]/%/.py}" tests/onnxruntime/test_random_graphs.py tests/litert/test_random_models.py; do
    # shellcheck disable=SC2086  # There may be several.
    PADLESS_PLUGIN=$(ls "$site"/padless/*padless_onnxruntime.*) PADLESS_DELEGATE=$(ls "$site"/padless/*padless_litert.*) \
      PADLESS_TEST_CASES=${PADLESS_TEST_CASES:-20} "${python[@]}" -m pytest -q -p no:cacheprovider $files </dev/null 2>&1 | tee "$log"
    grep -qE '^[0-9]+ passed' "$log"  # After a crash, Wine's exit status is 0.
  done
}

# test_library TARGET
test_library() {
  [[ $1 != linux-aarch64 ]] || local -x GTEST_FILTER='-OwnThreads.StartAgainAfterFork*'  # qemu aborts in them.
  configure "$1"
  compile "$1" padless_{conformance,{kernel,api,memory,system}_tests}
  PADLESS_TEST_CASES=${PADLESS_TEST_CASES:-100} check "$1" -R 'conformance|_tests'
}

check_system_files() {
  local target
  for target in "${all_targets[@]}"; do
    configure "$target"
    compile "$target" padless_system_objects
  done
  compile windows-x86_64 padless_system_tests
  check windows-x86_64 -R system_tests
}

run_platforms() {
  start_wine
  if [[ ${1:-} == --short ]]; then
    choose_targets
    check_system_files
    return
  fi
  debian qemu-user libc6-arm64-cross
  run_wheel "${@:---all}"
  python "$root/tests/package/check_wheels.py" "$build"/dist/*.whl
  local target
  for target in "${targets[@]}"; do
    [[ $target != macos-arm64 ]] || continue
    test_wheel "$target" 3.11
    test_wheel "$target" 3.12
    [[ $target == linux-x86_64 ]] || test_library "$target"
  done
}
