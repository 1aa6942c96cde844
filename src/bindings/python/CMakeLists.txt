# nanobind uses stderr, which Python.h does not declare under the stable ABI.
add_compile_options(${PADLESS_GNU}--include=cstdio)

# The extension module of the Python package. pyproject.toml describes the rest of the wheel.
if(PADLESS_TARGET_PYTHON)
  include(${PROJECT_SOURCE_DIR}/cmake/TargetPython.cmake)
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# nanobind's stable ABI begins with Python 3.12.
if(TARGET Python::SABIModule)
  set(abi STABLE_ABI)
endif()
# The install step strips it. nanobind's flags for that would spoil the tables of Zig's linker for macOS.
nanobind_add_module(padless_python NB_SUPPRESS_WARNINGS NOSTRIP ${abi}
  arrays.cc graphs.cc hosting.cc module.cc operators.cc options.cc planner.cc)
get_target_property(suffix padless_python SUFFIX)
padless_configure_target(padless_python)
padless_configure_guest(padless_python own)
set_target_properties(padless_python PROPERTIES OUTPUT_NAME _core SUFFIX ${suffix})

if(SKBUILD)
  foreach(module padless_python padless_onnxruntime padless_litert)
    if(TARGET ${module})
      install(TARGETS ${module} LIBRARY DESTINATION padless RUNTIME DESTINATION padless
              ARCHIVE DESTINATION padless EXCLUDE_FROM_ALL)
    endif()
  endforeach()
endif()
