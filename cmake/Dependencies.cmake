# padless_require(<package>) defines a dependency's target. It takes a parent project's, or else the
# system's, or else fetches a pinned release.
include(FetchContent)

# Fetches sources without running their build, which would add targets and install rules to ours,
# and sets `source_dir`. FetchContent handles each name only once, so ours has a prefix: under the
# plain name, a parent's later request for the same library would do nothing.
function(padless_fetch_source name repository tag)
  string(TOUPPER ${name} upper_name)
  if(FETCHCONTENT_SOURCE_DIR_${upper_name})
    set(source_dir ${FETCHCONTENT_SOURCE_DIR_${upper_name}} PARENT_SCOPE)
    return()
  endif()
  FetchContent_Declare(padless_${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} ${ARGN}
                       SOURCE_SUBDIR no-build)
  FetchContent_MakeAvailable(padless_${name})
  set(source_dir ${padless_${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

function(padless_fetch_headers name target repository tag include_dir)
  # A parent that has declared the library has chosen where it comes from. FetchContent has no
  # public way to ask; should this one fail, we only fetch a copy too many.
  get_property(declared GLOBAL PROPERTY _FetchContent_${name}_savedDetails DEFINED)
  if(declared)
    FetchContent_MakeAvailable(${name})
    FetchContent_GetProperties(${name} SOURCE_DIR source_dir)
  else()
    padless_fetch_source(${name} ${repository} ${tag} GIT_SHALLOW ON)
  endif()
  if(NOT TARGET ${target})
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE ${source_dir}/${include_dir})
  endif()
endfunction()

# Runs the library's own build, so a parent that asks for it later finds its targets.
function(padless_fetch_project name target repository tag)
  set(INSTALL_GTEST OFF)
  set(BENCHMARK_ENABLE_INSTALL OFF)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON)
  FetchContent_MakeAvailable(${name})
endfunction()

# `fetch` is the command to call if the target is not to be had otherwise.
function(padless_find_or_fetch package fetch name target)
  if(TARGET ${target})
    return()
  endif()
  # Without a version: xsimd's and Eigen's packages refuse any other major one.
  find_package(${package} CONFIG QUIET)
  if(TARGET ${target})
    message(STATUS "Found ${package} ${${package}_VERSION}")
  else()
    cmake_language(CALL ${fetch} ${name} ${target} ${ARGN})
  endif()
endfunction()

set(PADLESS_XSIMD_RELEASE https://github.com/xtensor-stack/xsimd 14.0.0)

function(padless_require package)
  if(package STREQUAL "xsimd")
    set(how padless_fetch_headers xsimd xsimd ${PADLESS_XSIMD_RELEASE} include)
  elseif(package STREQUAL "Eigen3")
    set(how padless_fetch_headers eigen Eigen3::Eigen https://gitlab.com/libeigen/eigen 3.4.0 .)
  elseif(package STREQUAL "nlohmann_json")
    set(how padless_fetch_headers json nlohmann_json::nlohmann_json
            https://github.com/nlohmann/json v3.11.3 single_include)
  elseif(package STREQUAL "CLI11")
    set(how padless_fetch_headers cli11 CLI11::CLI11 https://github.com/CLIUtils/CLI11 v2.1.2 include)
  elseif(package STREQUAL "GTest")
    set(how padless_fetch_project googletest GTest::gtest_main
            https://github.com/google/googletest v1.14.0)
  elseif(package STREQUAL "benchmark")
    set(how padless_fetch_project benchmark benchmark::benchmark
            https://github.com/google/benchmark v1.8.3)
  else()
    message(FATAL_ERROR "padless_require does not know ${package}")
  endif()
  padless_find_or_fetch(${package} ${how})
endfunction()

# libcsv has no CMake package. Defines the target padless_libcsv. It is a macro because a function
# cannot enable a language.
macro(padless_require_libcsv)
  find_path(PADLESS_LIBCSV_INCLUDE_DIR csv.h)
  find_library(PADLESS_LIBCSV_LIBRARY csv)
  if(PADLESS_LIBCSV_INCLUDE_DIR AND PADLESS_LIBCSV_LIBRARY)
    add_library(padless_libcsv INTERFACE IMPORTED)
    target_include_directories(padless_libcsv INTERFACE ${PADLESS_LIBCSV_INCLUDE_DIR})
    target_link_libraries(padless_libcsv INTERFACE ${PADLESS_LIBCSV_LIBRARY})
  else()
    enable_language(C)
    padless_fetch_source(libcsv https://github.com/rgamble/libcsv
                         b1d5212831842ee5869d99bc208a21837e4037d5)
    add_library(padless_libcsv STATIC ${source_dir}/libcsv.c)
    target_include_directories(padless_libcsv SYSTEM PUBLIC ${source_dir})
  endif()
endmacro()

# Sets `too_old` to a sentence if the xsimd in these directories is below 8.1, and otherwise to "".
# It reads the header, since a parent's target carries no version.
function(padless_check_xsimd include_dirs)
  set(too_old "" PARENT_SCOPE)
  string(REGEX REPLACE "\\$<BUILD_INTERFACE:([^>]*)>" "\\1" include_dirs "${include_dirs}")
  foreach(dir IN LISTS include_dirs)
    set(header ${dir}/xsimd/config/xsimd_config.hpp)
    if(EXISTS ${header})
      file(STRINGS ${header} version REGEX "^#define XSIMD_VERSION_(MAJOR|MINOR|PATCH) ")
      string(REGEX MATCHALL "[0-9]+" version "${version}")
      list(JOIN version . version)
      if(version VERSION_LESS 8.1)
        set(too_old "padless needs xsimd 8.1 or later, but ${dir} has ${version}." PARENT_SCOPE)
      endif()
      return()
    endif()
  endforeach()
endfunction()

# Sets PADLESS_XSIMD_INCLUDE_DIRS. The kernels rename xsimd's namespace, so their copy need not be
# the one that a parent uses.
function(padless_require_xsimd)
  padless_require(xsimd)
  set(result $<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>)
  get_target_property(include_dirs xsimd INTERFACE_INCLUDE_DIRECTORIES)
  padless_check_xsimd("${include_dirs}")
  if(too_old)
    message(WARNING "${too_old} It takes a copy of its own instead.")
    padless_fetch_source(xsimd ${PADLESS_XSIMD_RELEASE} GIT_SHALLOW ON)
    set(result ${source_dir}/include)
    padless_check_xsimd(${result})
  endif()
  if(too_old)
    message(FATAL_ERROR "${too_old} Set FETCHCONTENT_SOURCE_DIR_XSIMD to a newer one, or unset it.")
  endif()
  set(PADLESS_XSIMD_INCLUDE_DIRS ${result} PARENT_SCOPE)
endfunction()

# padless_download_headers(<HOST> <url> <file>=<sha256>...) sets PADLESS_<HOST>_INCLUDE_DIR if the
# download works. Whoever installs with pip has no headers at hand, and the hosts' repositories are huge.
function(padless_download_headers host url)
  set(PADLESS_${host}_HEADERS_URL ${url} CACHE STRING "Where the Python package's build looks for headers last")
  string(TOLOWER ${host}_headers folder)
  set(folder ${PROJECT_BINARY_DIR}/${folder})
  foreach(header IN LISTS ARGN)
    string(REPLACE "=" ";" header ${header})
    list(POP_FRONT header name hash)
    file(DOWNLOAD ${PADLESS_${host}_HEADERS_URL}/${name} ${folder}/${name} STATUS status TIMEOUT 60 TLS_VERIFY ON)
    list(POP_FRONT status code)
    if(NOT code EQUAL 0)
      message(WARNING "${name} could not be fetched: ${status}")
      return()
    endif()
    # EXPECTED_HASH would also make a failed download fatal.
    file(SHA256 ${folder}/${name} found)
    if(NOT found STREQUAL hash)
      file(REMOVE_RECURSE ${folder})
      message(FATAL_ERROR "The downloaded ${name} has the SHA-256 ${found}, not ${hash}")
    endif()
  endforeach()
  set(PADLESS_${host}_INCLUDE_DIR ${folder} PARENT_SCOPE)
endfunction()

macro(padless_download_litert_headers)
  padless_download_headers(LITERT https://raw.githubusercontent.com/google-ai-edge/LiteRT/v2.2.0
    tflite/builtin_ops.h=78ac84e3366abcc22be656580a3f4e5701902d30769e5749fda5079cce826e3d
    tflite/core/c/builtin_op_data.h=a53b910f37ebca3a89d70309a4c331e61773e5ec543355cfcb706f3555b53862
    tflite/core/c/c_api_types.h=4fa7782fefa01473f45ff19316640c0e6d8334dcca630eaebcf358790502f4c6
    tflite/core/c/common.h=fa1892bb14f12788f36be6c369d16336724e573e70858d4f836c6f68143932b9
    tflite/converter/core/c/builtin_op_data.h=7a16b933bffd5f5d4ff8cab12a9e0a44c5435322242e2bb3ebee5cd2147bba8a
    tflite/converter/core/c/tflite_types.h=313ff4d77abad0661167ec889cc08c2d5d4ca650b89f3f06be04dbbd5c696339)
endmacro()
