# How the project's own code is compiled. Nothing here reaches a consumer.

option(PADLESS_CHECKS "Test the library's inner contracts, and abort if one is broken" OFF)

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "padless's kernels need Clang or GCC. In Visual Studio, build it with "
                      "-T ClangCL; a program that MSVC compiles can link the result.")
endif()
# What goes before a flag in GCC's spelling.
set(PADLESS_GNU "")
if(CMAKE_CXX_COMPILER_FRONTEND_VARIANT STREQUAL "MSVC")
  set(PADLESS_GNU /clang:)
endif()

function(padless_add_flags target)
  list(TRANSFORM ARGN PREPEND "${PADLESS_GNU}")
  target_compile_options(${target} PRIVATE ${ARGN})
endfunction()

function(padless_configure_target target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  if(PADLESS_CHECKS)
    # The second bounds every std::span, the arrays of scratch among them.
    target_compile_definitions(${target} PRIVATE PADLESS_CHECKS _GLIBCXX_ASSERTIONS)
  endif()
  if(WIN32)
    target_compile_definitions(${target} PRIVATE NOMINMAX _CRT_SECURE_NO_WARNINGS)
  endif()
  padless_add_flags(${target} -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion)
  if(PADLESS_WERROR)
    padless_add_flags(${target} -Werror)
  endif()
endfunction()

# For code that ends up in a library. The flags come after a parent project's, and so override
# them: results must not depend on which multiplies the compiler chooses to fuse or reorder.
function(padless_configure_library_target target)
  padless_configure_target(${target})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  padless_add_flags(${target} -fno-fast-math -ffp-contract=off)
  target_compile_options(${target} PRIVATE $<IF:$<BOOL:${PADLESS_GNU}>,/EHsc,-fexceptions>)
endfunction()

# For a module that another program loads. It must not bring a second OpenMP runtime, so it has the
# default executor of src/runtime/threads_<threads>.cc, which replaces the archive's.
function(padless_configure_guest target threads)
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src/runtime/threads_${threads}.cc)
  target_compile_definitions(${target} PRIVATE PADLESS_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${target} PRIVATE padless_hosting)
  # One unit, since the host's headers take longer to compile than most of our files.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(WIN32)
    set_target_properties(${target} PROPERTIES PREFIX "")
  elseif(APPLE)
    set_target_properties(${target} PROPERTIES
      SUFFIX .dylib INSTALL_NAME_DIR @rpath BUILD_WITH_INSTALL_NAME_DIR ON)
    target_link_options(${target} PRIVATE LINKER:-dead_strip_dylibs)
  else()
    target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:--gc-sections)
  endif()
endfunction()
