# padless_require(<package>) takes the system's copy of a dependency, or else fetches a pinned
# release. It is a macro so that the imported targets appear in the caller's directory.
include(FetchContent)

# Fetches a header-only library without running its build, which would add targets and install
# rules to ours.
function(padless_fetch_headers name target repository tag include_dir)
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON
                       SOURCE_SUBDIR no-build)
  FetchContent_MakeAvailable(${name})
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${${name}_SOURCE_DIR}/${include_dir})
endfunction()

function(padless_fetch_project name repository tag)
  set(INSTALL_GTEST OFF)
  set(BENCHMARK_ENABLE_INSTALL OFF)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON)
  FetchContent_MakeAvailable(${name})
endfunction()

macro(padless_require package)
  # Without a version: xsimd's and Eigen's packages refuse any other major one.
  find_package(${package} CONFIG QUIET)
  if(${package}_FOUND)
    message(STATUS "Found ${package} ${${package}_VERSION}")
  elseif("${package}" STREQUAL "xsimd")
    padless_fetch_headers(xsimd xsimd https://github.com/xtensor-stack/xsimd 14.0.0 include)
  elseif("${package}" STREQUAL "Eigen3")
    padless_fetch_headers(eigen Eigen3::Eigen https://gitlab.com/libeigen/eigen 3.4.0 .)
  elseif("${package}" STREQUAL "nlohmann_json")
    padless_fetch_headers(json nlohmann_json::nlohmann_json https://github.com/nlohmann/json
                          v3.11.3 single_include)
  elseif("${package}" STREQUAL "CLI11")
    padless_fetch_headers(cli11 CLI11::CLI11 https://github.com/CLIUtils/CLI11 v2.1.2 include)
  elseif("${package}" STREQUAL "GTest")
    padless_fetch_project(googletest https://github.com/google/googletest v1.14.0)
  elseif("${package}" STREQUAL "benchmark")
    padless_fetch_project(benchmark https://github.com/google/benchmark v1.8.3)
  else()
    message(FATAL_ERROR "padless_require does not know ${package}")
  endif()
endmacro()

# libcsv has no CMake package. Defines the target padless_libcsv.
macro(padless_require_libcsv)
  find_path(PADLESS_LIBCSV_INCLUDE_DIR csv.h)
  find_library(PADLESS_LIBCSV_LIBRARY csv)
  if(PADLESS_LIBCSV_INCLUDE_DIR AND PADLESS_LIBCSV_LIBRARY)
    add_library(padless_libcsv INTERFACE IMPORTED)
    target_include_directories(padless_libcsv INTERFACE ${PADLESS_LIBCSV_INCLUDE_DIR})
    target_link_libraries(padless_libcsv INTERFACE ${PADLESS_LIBCSV_LIBRARY})
  else()
    enable_language(C)
    FetchContent_Declare(libcsv GIT_REPOSITORY https://github.com/rgamble/libcsv
                         GIT_TAG b1d5212831842ee5869d99bc208a21837e4037d5 SOURCE_SUBDIR no-build)
    FetchContent_MakeAvailable(libcsv)
    add_library(padless_libcsv STATIC ${libcsv_SOURCE_DIR}/libcsv.c)
    target_include_directories(padless_libcsv SYSTEM PUBLIC ${libcsv_SOURCE_DIR})
  endif()
endmacro()

# Sets PADLESS_XSIMD_INCLUDE_DIRS.
macro(padless_require_xsimd)
  if(NOT TARGET xsimd)
    padless_require(xsimd)
  endif()
  set(PADLESS_XSIMD_INCLUDE_DIRS $<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>)
endmacro()
