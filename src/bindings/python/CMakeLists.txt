# The extension module of the Python package. pyproject.toml describes the rest of the wheel.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(padless_python NB_SUPPRESS_WARNINGS
  arrays.cc graphs.cc hosting.cc module.cc operators.cc options.cc planner.cc)
padless_configure_target(padless_python)
# One unit, since nanobind's headers take longer to compile than most of these files.
set_target_properties(padless_python PROPERTIES OUTPUT_NAME _core UNITY_BUILD ON)
target_compile_definitions(padless_python PRIVATE PADLESS_VERSION="${PROJECT_VERSION}")
target_link_libraries(padless_python PRIVATE padless_hosting)

if(SKBUILD)
  install(TARGETS padless_python LIBRARY DESTINATION padless)
  if(TARGET padless_onnxruntime)
    install(TARGETS padless_onnxruntime LIBRARY DESTINATION padless)
  endif()
endif()
