#!/usr/bin/env bash
# check_symbols.sh kernels ISA OBJECT...  Every function that the objects share with the linker must
#                                         carry their instruction set's name.
# check_symbols.sh shared LIBRARY         Only the public API may be exported, each half under its own
#                                         symbol version.
# check_symbols.sh size LIBRARY           Stripped, the library must stay under 6 MB.
set -euo pipefail

case $1 in
  kernels)
    symbols=$(nm --defined-only --extern-only --demangle "${@:3}")
    grep -qE "kernels::$2::k(ByteDot|Amx)Kernels" <<<"$symbols"
    # Clang's helper for std::terminate is the same under any flags.
    ! grep -E ' [TW] ' <<<"$symbols" | grep -vE "kernels::$2::|padless_xsimd_$2::|__clang_call_terminate"
    ;;
  shared)
    # The linker lists each version's name as an absolute symbol.
    symbols=$(nm --dynamic --defined-only --demangle --with-symbol-versions "$2" |
      grep -v ' A PADLESS_' | cut -d' ' -f3-)
    grep -q '^padless_run@@PADLESS_C$' <<<"$symbols"
    ! grep -vE '^(padless_[a-z0-9_]+@@PADLESS_C|padless::.*@@PADLESS_CXX_[0-9.]+)$' <<<"$symbols" || exit 1
    ! grep -E '^padless::(internal|kernels)' <<<"$symbols"
    ;;
  size)
    stripped=$(mktemp)
    trap 'rm -f "$stripped"' EXIT
    strip --strip-unneeded -o "$stripped" "$2"
    bytes=$(wc -c <"$stripped")
    echo "$bytes bytes"
    ((bytes < 6000000))
    ;;
  *) exit 2 ;;
esac
