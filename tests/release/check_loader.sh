#!/usr/bin/env bash
# check_loader.sh LIBRARY_DIR VERSION COMPILER: what the loader does with programs that were linked
# to another release's shared library. A stub with that release's symbol versions stands for it.
set -euxo pipefail
library_dir=$(realpath "$1")
version=$2
compiler=$3
root=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cat >api.h <<'SOURCE'
extern "C" const char* padless_isa_name(int);
namespace padless {
enum class Isa : int;
const char* IsaName(Isa);
}
SOURCE
cat >stub.cc <<'SOURCE'
#include "api.h"
const char* padless_isa_name(int) { return "stub"; }
const char* padless::IsaName(Isa) { return "stub"; }
SOURCE
cat >program.cc <<'SOURCE'
#include <stdio.h>
#include "api.h"
int main() { puts(CALL); }
SOURCE

# link_against RELEASE: makes the programs ./c and ./cxx.
link_against() {
  sed "s/@PROJECT_VERSION@/$1/" "$root/cmake/padless.map" >stub.map
  "$compiler" -shared -fPIC -Wl,-soname,libpadless.so.0 -Wl,--version-script=stub.map stub.cc -o stub.so
  "$compiler" -DCALL='padless_isa_name(3)' program.cc stub.so -o c
  "$compiler" -DCALL='padless::IsaName(padless::Isa(3))' program.cc stub.so -o cxx
}
output_of() { LD_LIBRARY_PATH=$library_dir "$1" 2>&1; }

readelf --dynamic "$library_dir/libpadless.so.$version" | grep -F 'soname: [libpadless.so.0]'

link_against "$version"
[[ $(output_of ./c) == avx2 ]]
[[ $(output_of ./cxx) == avx2 ]]

link_against 0.2.0
[[ $(output_of ./c) == avx2 ]]
[[ $(output_of ./cxx) == *"version \`PADLESS_CXX_0.2.0' not found"* ]]
