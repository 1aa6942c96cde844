# padless_add_kernels(<name> <isa> <header in kernels/isa/> [DOT_ONLY | SOURCE file] [OPTIONS ...])
# compiles the kernel sources for one instruction set, as the object library padless_<name>. A set that
# only adds dot products is DOT_ONLY, and borrows its other kernels; see src/runtime/kernel_sets.cc.
# SOURCE takes the place of them all.
function(padless_add_kernels name isa header)
  cmake_parse_arguments(arg "DOT_ONLY" "SOURCE" "OPTIONS" ${ARGN})
  # A system maps code in blocks of several pages, so what one model runs should lie together. This
  # is the order in the library: rare kernels, those for floats, those for both, those for bytes.
  set(sources direct/byte_dot.cc depthwise/bytes.cc)
  if(NOT arg_DOT_ONLY)
    list(PREPEND sources winograd/bytes.cc resize/resize.cc rows/rows.cc reduce/reduce.cc
         winograd/floats.cc depthwise/floats.cc direct/products.cc pool/pool.cc
         elementwise/functions.cc epilogue/store.cc layout/transpose.cc)
  endif()
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/kernels/)
  if(arg_SOURCE)
    set(sources ${arg_SOURCE})
  endif()

  set(target padless_${name})
  add_library(${target} OBJECT ${sources})
  padless_configure_library_target(${target})
  # Link-time optimization could inline one instruction set's code into another's.
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
  cmake_path(GET header STEM base)
  target_compile_definitions(${target} PRIVATE PADLESS_KERNEL_NAMESPACE=${isa} PADLESS_BASE_NAMESPACE=${base}
    PADLESS_KERNEL_HEADER="kernels/isa/${header}" xsimd=padless_xsimd_${isa})
  padless_add_flags(${target}
    # Never -O0, which would emit the standard library's inline functions that xsimd calls, under
    # their shared names but with this set's instructions.
    $<IF:$<CONFIG:Debug>,-O1,-O3>
    # 8-bit sums may wrap on their way to a total that fits.
    -fwrapv
    ${arg_OPTIONS})
  target_compile_options(${target} PRIVATE
    # These two passes move loads far from their uses, and so spill a full register tile.
    $<$<CXX_COMPILER_ID:GNU>:-fno-tree-ter -fno-schedule-insns>
    # Loops stay aligned. Padding before other labels only adds size.
    $<$<CXX_COMPILER_ID:GNU>:-fno-align-jumps>)
  # For ./run sanitize, since a kernel compiles three times as fast without checks.
  if(isa IN_LIST PADLESS_UNSANITIZED_SETS)
    target_compile_options(${target} PRIVATE -fno-sanitize=all)
  endif()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(${target} SYSTEM PRIVATE ${PADLESS_XSIMD_INCLUDE_DIRS})
endfunction()

# Adds the kernels of the target's CPU family to the library. Sets PADLESS_KERNEL_SETS.
macro(padless_link_kernels isa)
  padless_add_kernels(kernels_${isa} ${isa} ${ARGN})
  target_sources(padless PRIVATE $<TARGET_OBJECTS:padless_kernels_${isa}>)
  list(APPEND PADLESS_KERNEL_SETS ${isa})
endmacro()

set(PADLESS_KERNEL_SETS "")
set(processor "")
if(NOT PADLESS_PORTABLE AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" processor)
  if(APPLE AND CMAKE_OSX_ARCHITECTURES)
    set(processor ${CMAKE_OSX_ARCHITECTURES})  # Several in one file get the portable kernels.
  endif()
endif()
if(processor MATCHES "^(x86_64|amd64|aarch64|arm64)$")
  padless_require_xsimd()
endif()

if(processor MATCHES "^(x86_64|amd64)$")
  set_source_files_properties(src/runtime/extensions.cc src/runtime/kernel_sets.cc
                              PROPERTIES COMPILE_DEFINITIONS PADLESS_KERNELS_X86)
  set(avx2 -mavx2 -mfma)
  set(avx512 ${avx2} -mavx512f -mavx512cd -mavx512bw -mavx512dq -mavx512vl)
  padless_link_kernels(sse2 sse2.h)
  padless_link_kernels(avx2 avx2.h OPTIONS ${avx2})
  padless_link_kernels(avx_vnni avx2.h DOT_ONLY OPTIONS ${avx2} -mavxvnni -DPADLESS_HAS_VNNI)
  padless_link_kernels(avx512 avx512.h OPTIONS ${avx512})
  padless_link_kernels(avx512_vnni avx512.h DOT_ONLY OPTIONS ${avx512} -mavx512vnni -DPADLESS_HAS_VNNI)
  padless_link_kernels(x86_matrix avx512.h SOURCE kernels/matrix/x86.cc OPTIONS ${avx512} -mavx512bf16)
elseif(processor MATCHES "^(aarch64|arm64)$")
  set_source_files_properties(src/runtime/kernel_sets.cc PROPERTIES COMPILE_DEFINITIONS PADLESS_KERNELS_NEON)
  padless_link_kernels(neon neon.h)
  if(NOT DEFINED PADLESS_DOT_PRODUCT_FLAG)  # A toolchain may have another spelling.
    set(PADLESS_DOT_PRODUCT_FLAG -march=armv8.2-a+dotprod)
  endif()
  padless_link_kernels(neon_dot neon.h DOT_ONLY OPTIONS ${PADLESS_DOT_PRODUCT_FLAG} -DPADLESS_HAS_SDOT)
else()
  padless_link_kernels(portable portable.h)
endif()
