cmake_minimum_required(VERSION 3.24)
project(padless LANGUAGES CXX
        DESCRIPTION "CPU convolution and pooling kernels that never make a padded copy")

# Not given to project(), which would make it the version of a parent that has none.
set(version_header include/padless/version.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_header})
file(STRINGS ${version_header} version REGEX "^#define PADLESS_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . PROJECT_VERSION)

option(PADLESS_OPENMP "Give the default executor threads: OpenMP's, if the compiler has it" ON)
option(PADLESS_PORTABLE "Build the kernels of an unknown CPU, whatever this one is" OFF)
option(PADLESS_WERROR "Treat warnings as errors" OFF)
option(PADLESS_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
option(PADLESS_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(PADLESS_BUILD_BENCHMARKS "Build padless_bench" ${PROJECT_IS_TOP_LEVEL})
option(PADLESS_BUILD_ONNXRUNTIME "Build the ONNX Runtime plugin, if its headers are found"
       ${PROJECT_IS_TOP_LEVEL})
option(PADLESS_BUILD_LITERT "Build the LiteRT delegate, if its headers are found" ${PROJECT_IS_TOP_LEVEL})
option(PADLESS_BUILD_PYTHON "Build the Python package's module; pip sets this" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

include(cmake/Dependencies.cmake)
include(cmake/CompileOptions.cmake)

add_library(padless)
include(cmake/Sources.cmake)
add_library(padless::padless ALIAS padless)
padless_configure_library_target(padless)
target_include_directories(padless PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(padless INTERFACE cxx_std_17)
# The soname stands for the C API, which stays binary compatible whatever the version.
set_target_properties(padless PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
if(BUILD_SHARED_LIBS)
  target_compile_definitions(padless PUBLIC PADLESS_SHARED)
  if(NOT APPLE AND NOT WIN32)
    # Hidden visibility does not reach the standard library's templates.
    configure_file(cmake/padless.map padless.map @ONLY)
    target_link_options(padless PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/padless.map)
    set_property(TARGET padless APPEND PROPERTY LINK_DEPENDS ${PROJECT_BINARY_DIR}/padless.map)
  endif()
endif()
include(cmake/Runtimes.cmake)
include(cmake/Kernels.cmake)

# The front ends, the tests and the benchmark use parts that a shared library hides. They then link
# an archive of the same objects; the examples and the released programs test the real thing.
if(BUILD_SHARED_LIBS)
  add_library(padless_internal STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:padless>)
  foreach(isa IN LISTS PADLESS_KERNEL_SETS)
    target_sources(padless_internal PRIVATE $<TARGET_OBJECTS:padless_kernels_${isa}>)
  endforeach()
  add_dependencies(padless_internal padless)
  set_target_properties(padless_internal PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(padless_internal INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(padless_internal INTERFACE ${PADLESS_RUNTIME_LINK_FLAGS})
else()
  add_library(padless_internal ALIAS padless)
endif()

# What front ends share. No public header reaches it, so it is no part of the installed library.
add_library(padless_hosting STATIC EXCLUDE_FROM_ALL
  src/graph/hosting/computed_weights.cc
  src/graph/hosting/dynamic_quantization.cc src/graph/hosting/front_end.cc
  src/graph/hosting/front_end_shapes.cc src/graph/hosting/host_options.cc
  src/graph/hosting/host_threads.cc src/graph/hosting/hosted_graph.cc
  src/graph/hosting/profile_log.cc src/graph/hosting/sparse_weights.cc
  src/graph/hosting/unaided_graph.cc src/graph/partition/partition.cc src/graph/partition/payoff.cc)
padless_configure_library_target(padless_hosting)
set_target_properties(padless_hosting PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(padless_hosting PRIVATE $<$<CONFIG:Release>:${PADLESS_GNU}-O2>)
target_link_libraries(padless_hosting PUBLIC padless_internal)

if(PADLESS_INSTALL)
  include(cmake/Install.cmake)
endif()
if(PADLESS_BUILD_ONNXRUNTIME)
  add_subdirectory(src/bindings/onnxruntime)
endif()
if(PADLESS_BUILD_LITERT)
  add_subdirectory(src/bindings/litert)
endif()
if(PADLESS_BUILD_PYTHON)
  add_subdirectory(src/bindings/python)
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
