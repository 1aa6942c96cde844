padless_require(benchmark)
padless_require(CLI11)
padless_require(Eigen3)
padless_require_libcsv()
find_package(Threads REQUIRED)

foreach(table networks image_to_image blocks)
  file(READ layers/${table}.csv ${table}_csv)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS layers/${table}.csv)
endforeach()
configure_file(builtin_tables.h.in builtin_tables.h @ONLY)

add_library(padless_layer_table STATIC check.cc csv_text.cc layer.cc layer_table.cc misnamed_column.cc
  sweep.cc)
padless_configure_target(padless_layer_table)
target_link_libraries(padless_layer_table PUBLIC padless_test_support PRIVATE padless_libcsv)

add_executable(padless_copy_bench copy_bench.cc)
padless_configure_target(padless_copy_bench)
target_link_libraries(padless_copy_bench PRIVATE padless benchmark::benchmark)

set(eigen_peer ${PROJECT_SOURCE_DIR}/tests/support/eigen_tensor.cc)
add_executable(padless_bench
  blocks.cc contender.cc machine.cc main.cc options.cc report.cc trial.cc ${eigen_peer})
padless_configure_target(padless_bench)
target_include_directories(padless_bench SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(padless_bench PRIVATE
  padless_layer_table benchmark::benchmark CLI11::CLI11 Eigen3::Eigen Threads::Threads)
set_source_files_properties(machine.cc PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")

# Eigen picks its instructions when it is compiled. It gets AVX2 if this machine has it, as in
# TensorFlow's builds; the benchmark is then for such machines only.
if(NOT CMAKE_CROSSCOMPILING)
  include(CheckCXXSourceRuns)
  check_cxx_source_runs(
    "int main() { return !(__builtin_cpu_supports(\"avx2\") && __builtin_cpu_supports(\"fma\")); }"
    PADLESS_HOST_HAS_AVX2)
endif()
if(PADLESS_HOST_HAS_AVX2)
  set_source_files_properties(${eigen_peer} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
endif()

# Found by hand: oneDNN's own package insists on the compilers and OpenMP that it was built with.
find_path(PADLESS_ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
find_library(PADLESS_ONEDNN_LIBRARY NAMES libdnnl.so.3 libdnnl.3.dylib)
find_package(OpenMP COMPONENTS CXX)
if(PADLESS_ONEDNN_INCLUDE_DIR AND PADLESS_ONEDNN_LIBRARY AND OpenMP_CXX_FOUND)
  message(STATUS "Found oneDNN: ${PADLESS_ONEDNN_LIBRARY}")
  target_sources(padless_bench PRIVATE onednn_peer.cc)
  target_compile_definitions(padless_bench PRIVATE PADLESS_HAVE_ONEDNN)
  target_include_directories(padless_bench SYSTEM PRIVATE ${PADLESS_ONEDNN_INCLUDE_DIR})
  target_link_libraries(padless_bench PRIVATE ${PADLESS_ONEDNN_LIBRARY} OpenMP::OpenMP_CXX)
  # It may need a newer C++ runtime than the compiler's; at run time it finds one beside itself.
  target_link_options(padless_bench PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--allow-shlib-undefined>)
else()
  message(STATUS "oneDNN 3 was not found, so padless_bench will have no --compare onednn")
endif()
