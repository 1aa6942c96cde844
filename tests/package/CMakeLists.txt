# A consumer of padless. check.sh copies it out of the checkout, with the examples that it builds.
cmake_minimum_required(VERSION 3.24)
project(consumer C)
if(NOT C_ONLY)
  enable_language(CXX)
endif()

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(padless GIT_REPOSITORY ${REPOSITORY} GIT_TAG snapshot)
  FetchContent_MakeAvailable(padless)
  if(TARGET padless_bench OR TARGET padless_conformance OR TARGET padless_onnxruntime)
    message(FATAL_ERROR "As a subproject, padless must build only the library")
  endif()
else()
  find_package(padless 0.1 REQUIRED)
endif()

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Wpedantic -Werror $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>)

add_executable(causal_conv causal_conv.c)
target_link_libraries(causal_conv PRIVATE padless::padless)

# The same program with all but its entry point in a shared object.
add_library(engine SHARED causal_conv.c)
target_compile_definitions(engine PRIVATE main=engine_main)
target_link_libraries(engine PRIVATE padless::padless)
file(CONFIGURE OUTPUT host.c CONTENT "int engine_main(void);\nint main(void) { return engine_main(); }\n")
add_executable(host ${CMAKE_CURRENT_BINARY_DIR}/host.c)
target_link_libraries(host PRIVATE engine)

if(NOT C_ONLY)
  add_executable(three_steps three_steps.cc)
  target_link_libraries(three_steps PRIVATE padless::padless)
endif()
