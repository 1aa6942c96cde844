# Compiles the kernel sources once for each instruction set of the target's CPU family.

set(all_kernels conv.cc conv_bytes.cc pool.cc sliding.cc store.cc transpose.cc winograd.cc)
# An instruction set that only adds dot products borrows its other kernels; see src/runtime/cpu.cc.
set(dot_kernels conv_bytes.cc store.cc)

# padless_add_kernels(<isa> <header in isa/> SOURCES ... OPTIONS ...)
function(padless_add_kernels isa header)
  cmake_parse_arguments(arg "" "" "SOURCES;OPTIONS" ${ARGN})
  set(target padless_kernels_${isa})
  add_library(${target} OBJECT ${arg_SOURCES})
  padless_configure_library_target(${target})
  # Link-time optimization could inline one instruction set's code into another's.
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_definitions(${target} PRIVATE PADLESS_KERNEL_NAMESPACE=${isa}
    PADLESS_KERNEL_HEADER="kernels/isa/${header}" xsimd=padless_xsimd_${isa})
  # Register tiles need complete unrolling, so only a Debug build keeps its own optimization level.
  target_compile_options(${target} PRIVATE ${arg_OPTIONS} -fwrapv
    $<$<CONFIG:Release,RelWithDebInfo,MinSizeRel,>:-O3>)
  # These two passes of GCC's move loads far from their uses, and so spill a full register tile.
  target_compile_options(${target} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-fno-tree-ter -fno-schedule-insns>)
  if(TARGET xsimd)
    target_include_directories(${target} SYSTEM PRIVATE
      $<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>)
  endif()
  target_sources(padless PRIVATE $<TARGET_OBJECTS:${target}>)
  set_property(TARGET padless APPEND PROPERTY PADLESS_KERNEL_SETS ${isa})
endfunction()

if(NOT PADLESS_PORTABLE AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" processor)
endif()
if(processor MATCHES "^(x86_64|amd64|aarch64|arm64)$" AND NOT TARGET xsimd)
  padless_require(xsimd)
endif()

if(processor MATCHES "^(x86_64|amd64)$")
  target_compile_definitions(padless PRIVATE PADLESS_KERNELS_X86)
  set(avx2 -mavx2 -mfma)
  set(avx_vnni ${avx2} -mavxvnni)
  set(avx512 ${avx2} -mavx512f -mavx512cd -mavx512bw -mavx512dq -mavx512vl)
  set(avx512_vnni ${avx512} -mavx512vnni)
  if(PADLESS_EMULATE_ABOVE_AVX2)
    include(${PROJECT_SOURCE_DIR}/tests/simde/Emulate.cmake)
  endif()
  padless_add_kernels(sse2 sse2.h SOURCES ${all_kernels})
  padless_add_kernels(avx2 avx2.h SOURCES ${all_kernels} OPTIONS ${avx2})
  padless_add_kernels(avx_vnni avx2.h SOURCES ${dot_kernels} OPTIONS ${avx_vnni} -DPADLESS_HAS_VNNI)
  padless_add_kernels(avx512 avx512.h SOURCES ${all_kernels} OPTIONS ${avx512})
  padless_add_kernels(avx512_vnni avx512.h SOURCES ${dot_kernels}
                      OPTIONS ${avx512_vnni} -DPADLESS_HAS_VNNI)
elseif(processor MATCHES "^(aarch64|arm64)$")
  target_compile_definitions(padless PRIVATE PADLESS_KERNELS_NEON)
  padless_add_kernels(neon neon.h SOURCES ${all_kernels})
  padless_add_kernels(neon_dot neon.h SOURCES ${dot_kernels}
                      OPTIONS -march=armv8.2-a+dotprod -DPADLESS_HAS_SDOT)
else()
  padless_add_kernels(portable portable.h SOURCES ${all_kernels})
endif()
