# The examples, the README's among them, built as a consumer would and run as tests.
enable_language(C)

file(READ ${PROJECT_SOURCE_DIR}/README.md readme)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md)
string(REGEX MATCH "```cpp\n([^`]*)```" found "${readme}")
set(readme_example "${CMAKE_MATCH_1}")
file(CONFIGURE OUTPUT readme.cc CONTENT "@readme_example@" @ONLY)

function(padless_add_example source expected_output)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  padless_configure_target(example_${name})
  set_target_properties(example_${name} PROPERTIES CXX_STANDARD 17 C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(example_${name} PRIVATE -Wpedantic)
  target_link_libraries(example_${name} PRIVATE padless::padless)
  add_test(NAME example_${name} COMMAND example_${name})
  set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected_output}")
endfunction()

padless_add_example(${CMAKE_CURRENT_BINARY_DIR}/readme.cc "^33 36 39")
padless_add_example(three_steps.cc "the last output is 13\\.5")
padless_add_example(causal_conv.c "^1 3 6 9 12")
padless_add_example(squeeze_excite.cc "is 1\\.7616.*is 1\\.7616")
