#!/usr/bin/env bash
# Which copy of a dependency padless and a parent project each get. All the libraries are mocks.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# mock DIRECTORY TARGET
mock() {
  mkdir -p "$1"/{include,single_include}
  cat >"$1/CMakeLists.txt" <<CMAKE
add_library(${2%::*} INTERFACE)
target_include_directories(${2%::*} INTERFACE
  \$<BUILD_INTERFACE:\${CMAKE_CURRENT_SOURCE_DIR}/include> \$<INSTALL_INTERFACE:include>)
CMAKE
  [[ $2 != *::* ]] || echo "add_library($2 ALIAS ${2%::*})" >>"$1/CMakeLists.txt"
}

# mock_all DIRECTORY XSIMD_MAJOR XSIMD_MINOR. Its xsimd also serves as an installed package.
mock_all() {
  mock "$1/xsimd" xsimd
  mock "$1/eigen" Eigen3::Eigen
  mock "$1/json" nlohmann_json::nlohmann_json
  mock "$1/cli11" CLI11::CLI11
  mkdir -p "$1/xsimd/include/xsimd/config"
  printf '#define XSIMD_VERSION_%s\n' "MAJOR $2" "MINOR $3" "PATCH 0" \
    >"$1/xsimd/include/xsimd/config/xsimd_config.hpp"
  cat >"$1/xsimd/xsimdConfig.cmake" <<'CMAKE'
add_library(xsimd INTERFACE IMPORTED)
target_include_directories(xsimd INTERFACE ${CMAKE_CURRENT_LIST_DIR}/include)
CMAKE
}
mock_all old 8 0
mock_all oldest_allowed 8 1
mock_all recent 13 0
mock_all upstream 14 0

# publish NAME URL TAG: git then takes the mock for that address. It may not use the network at all.
export GIT_ALLOW_PROTOCOL=file GIT_CONFIG_GLOBAL=$scratch/gitconfig
git config --global user.name test
git config --global user.email test@example.com
publish() {
  git init -q -b main "upstream/$1"
  git -C "upstream/$1" add .
  git -C "upstream/$1" commit -qm mock
  git -C "upstream/$1" tag "$3"
  git config --global "url.file://$scratch/upstream/$1.insteadOf" "$2"
}
publish xsimd https://github.com/xtensor-stack/xsimd 14.0.0
publish eigen https://gitlab.com/libeigen/eigen 3.4.0
publish json https://github.com/nlohmann/json v3.11.3
publish cli11 https://github.com/CLIUtils/CLI11 v2.1.2

fail() {
  cat log >&2
  echo "$1" >&2
  exit 1
}
# The root path hides the packages that this machine has.
configure() {
  rm -rf build
  cmake -S "$root/tests/package/parent" -B build -G Ninja -DPADLESS_ROOT="$root" -DMOCKS="$scratch" \
    -DCMAKE_FIND_ROOT_PATH="$scratch" -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY "$@" >log 2>&1
}
# takes XSIMD_MAJOR [CMAKE FLAGS]
takes() {
  configure "${@:2}" || fail "configuring failed with ${*:2}"
  grep -qx "#define XSIMD_VERSION_MAJOR $1" "$(cut -d';' -f1 build/child/xsimd.txt)/xsimd/config/xsimd_config.hpp" ||
    fail "padless did not take xsimd $1 with ${*:2}"
}
said() { tr -s ' \n' ' ' <log | grep -E -- "$1" >/dev/null || fail "CMake did not say: $1"; }

takes 14 -DORDER=after -DPARENTS=recent
for order in before declared; do
  takes 13 -DORDER=$order -DPARENTS=recent
  grep -q /recent/eigen/ build/child/eigen.txt || fail "padless did not take the parent's Eigen"
done

takes 8 -Dxsimd_DIR="$scratch/oldest_allowed/xsimd"
takes 13 -DFETCHCONTENT_SOURCE_DIR_XSIMD="$scratch/recent/xsimd"
too_old='needs xsimd 8.1 or later, but .*/old/xsimd/include has 8.0.0'
takes 14 -Dxsimd_DIR="$scratch/old/xsimd"
said "$too_old"
takes 14 -DORDER=before -DPARENTS=old
said "$too_old"
! configure -DFETCHCONTENT_SOURCE_DIR_XSIMD="$scratch/old/xsimd" || fail "xsimd 8.0 was accepted"
said "$too_old. Set FETCHCONTENT_SOURCE_DIR_XSIMD"
