# Stands in for find_package(Python) in a cross build, where the target's interpreter cannot run.
# PADLESS_TARGET_PYTHON is a folder with its include/, and on Windows its libs/.
find_package(Python REQUIRED COMPONENTS Interpreter)  # This machine's, which has nanobind.
file(GLOB header ${PADLESS_TARGET_PYTHON}/include/patchlevel.h
                 ${PADLESS_TARGET_PYTHON}/include/python3.[0-9][0-9]/patchlevel.h)
cmake_path(GET header PARENT_PATH Python_INCLUDE_DIRS)
file(STRINGS ${header} line REGEX "^#define PY_MINOR_VERSION")
string(REGEX MATCH "[0-9]+" minor "${line}")
set(Python_VERSION 3.${minor})

function(padless_import_python target windows_library)
  add_library(${target} INTERFACE IMPORTED)
  if(WIN32)
    target_link_libraries(${target} INTERFACE ${PADLESS_TARGET_PYTHON}/libs/${windows_library}.lib)
  endif()
endfunction()
padless_import_python(Python::Module python3${minor})
if(minor GREATER_EQUAL 12)
  padless_import_python(Python::SABIModule python3)
endif()

# Every Python imports a module that has the system's plain suffix.
if(WIN32)
  set(NB_SUFFIX .pyd)
  set(NB_SUFFIX_S .pyd)
else()
  set(NB_SUFFIX .so)
  set(NB_SUFFIX_S .abi3.so)
endif()
unset(SKBUILD_SOABI)
unset(SKBUILD_SOABI CACHE)
unset(Python_SOABI)
unset(Python_SOSABI)
