#!/usr/bin/env bash
# check.sh BUILD_DIR: uses padless from outside the checkout, in each of the ways that it offers.
set -euo pipefail
build=$(realpath "$1")
root=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$root"/tests/package/{CMakeLists.txt,variables.cmake,version.c,delegate.c} "$root"/examples/{three_steps.cc,causal_conv.c} .

prints() { [[ $("$2") == *"$1"* ]] || { echo "$2 did not print $1" >&2; exit 1; }; }

consume() {
  echo "== $1"
  cmake -S . -B "$1" -G Ninja "${@:2}" >/dev/null
  cmake --build "$1" >"$1.log" || { cat "$1.log"; exit 1; }
  prints '1 3 6 9 12' "$1/causal_conv"
  prints '1 3 6 9 12' "$1/host"
  [[ $1 == c_only ]] || prints 'is 13.5' "$1/three_steps"
  # A shared object that links the static library must not pass its symbols on.
  if nm --dynamic --defined-only --demangle "$1/libengine.so" | cut -d' ' -f3- | grep '^padless'; then exit 1; fi
}

# Moved after installing, to show that the package does not depend on its place.
cmake --install "$build" --prefix "$scratch/first" >/dev/null
mv first prefix
consume installed -DCMAKE_PREFIX_PATH="$scratch/prefix"
consume c_only -DCMAKE_PREFIX_PATH="$scratch/prefix" -DC_ONLY=ON
version=$(c_only/version)
[[ ! -e $build/libpadless_litert.so ]] || prints 'no option "colour"' c_only/delegate

echo "== pkg-config"
PKG_CONFIG_PATH=$(dirname "$(find prefix -name padless.pc)")
export PKG_CONFIG_PATH
pkg-config --print-errors "padless = $version"
read -ra flags < <(pkg-config --cflags --libs padless)
cc -std=c99 causal_conv.c "${flags[@]}" -o from_c
c++ -std=c++17 -fno-exceptions three_steps.cc "${flags[@]}" -o from_cxx
prints '1 3 6 9 12' ./from_c
prints 'is 13.5' ./from_cxx

echo "== version rule"
mkdir rule
cat >rule/CMakeLists.txt <<'CMAKE'
cmake_minimum_required(VERSION 3.24)
project(rule NONE)
find_package(padless ${WANTED} QUIET)
message("found: ${padless_FOUND}")
CMAKE
finds() {
  [[ $(cmake -S rule -B "rule/$2" -G Ninja -DWANTED="$2" -Dpadless_DIR="$package" 2>&1) == *"found: $1"* ]] ||
    { echo "asking version $version for $2 did not give $1" >&2; exit 1; }
}
# A project without a language does not search a multiarch directory.
package=$scratch/$(dirname "$(find prefix -name padless-config.cmake)")
finds 1 0.1
finds 1 "$version"
finds 0 "$version.1"

echo "== dependencies"
"$root/tests/package/dependencies.sh"

# A repository of the working tree, so that uncommitted changes are checked too.
git init -q -b snapshot repository
cp -r "$root"/{CMakeLists.txt,cmake,include,kernels,src} repository
git -C repository add .
git -C repository -c user.name=test -c user.email=test@example.com commit -qm snapshot
# All the kernel sets take minutes to compile and were linked above, so the programs get the portable
# one. The quickest of the others shows that a subproject finds xsimd.
consume fetched -DREPOSITORY="file://$scratch/repository" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG= \
  -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DPADLESS_PORTABLE=ON
cmake fetched -DPADLESS_PORTABLE=OFF >/dev/null
case $(uname -m) in
  x86_64) cmake --build fetched --target padless_kernels_avx_vnni >/dev/null ;;
  aarch64) cmake --build fetched --target padless_kernels_neon_dot >/dev/null ;;
esac
