cmake_minimum_required(VERSION 3.24)
project(padless VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "CPU convolution and pooling kernels that never make a padded copy")

option(PADLESS_OPENMP "Use OpenMP as the default executor, if the compiler has it" ON)
option(PADLESS_PORTABLE "Build the kernels of an unknown CPU, whatever this one is" OFF)
option(PADLESS_WERROR "Treat warnings as errors" OFF)
option(PADLESS_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
option(PADLESS_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(PADLESS_BUILD_BENCHMARKS "Build padless_bench" ${PROJECT_IS_TOP_LEVEL})
option(PADLESS_BUILD_ONNXRUNTIME "Build the ONNX Runtime plugin, if its headers are found"
       ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/CompileOptions.cmake)

add_library(padless
  src/base/data_type.cc
  src/base/errors.cc
  src/bindings/c_api.cc
  src/bindings/c_arguments.cc
  src/ops/conv/algorithm.cc
  src/ops/conv/conv.cc
  src/ops/conv/direct.cc
  src/ops/conv/direct_filter.cc
  src/ops/conv/filter.cc
  src/ops/conv/output_stage.cc
  src/ops/conv/packing.cc
  src/ops/conv/pane_bias.cc
  src/ops/conv/regroup.cc
  src/ops/conv/sliding.cc
  src/ops/conv/sliding_filter.cc
  src/ops/conv/stager.cc
  src/ops/conv/winograd.cc
  src/ops/conv/winograd_filter.cc
  src/ops/layout.cc
  src/ops/operand.cc
  src/ops/operator.cc
  src/ops/pad.cc
  src/ops/panes.cc
  src/ops/plan.cc
  src/ops/pool/pool.cc
  src/ops/pool/pool_base.cc
  src/ops/pool/pool_gradient.cc
  src/ops/run.cc
  src/ops/scatter.cc
  src/ops/schedule.cc
  src/ops/tensor.cc
  src/planner/compat.cc
  src/planner/geometry.cc
  src/planner/merged_taps.cc
  src/planner/runs.cc
  src/planner/whole_window.cc
  src/runtime/cpu.cc
  src/runtime/parallel.cc)
add_library(padless::padless ALIAS padless)
padless_configure_library_target(padless)
target_include_directories(padless PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(padless INTERFACE cxx_std_17)
set_target_properties(padless PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
if(BUILD_SHARED_LIBS)
  target_compile_definitions(padless PUBLIC PADLESS_SHARED)
  if(NOT APPLE)
    # Hidden visibility does not reach the standard library's templates.
    target_link_options(padless PRIVATE
      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/padless.map)
  endif()
endif()
include(cmake/Runtimes.cmake)
include(cmake/Kernels.cmake)

if(PADLESS_INSTALL)
  include(cmake/Install.cmake)
endif()
if(PADLESS_BUILD_ONNXRUNTIME)
  add_subdirectory(src/bindings/onnxruntime)
endif()
if(PADLESS_BUILD_TESTS OR PADLESS_BUILD_BENCHMARKS)
  add_subdirectory(tests/support)
endif()
if(PADLESS_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(PADLESS_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
