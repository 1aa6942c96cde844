# Programs written against earlier releases, built and run against this one. They are never edited:
# if one breaks, so do users' programs, and the library is what needs the fix.
enable_language(C)
padless_require(Eigen3)
find_package(Threads REQUIRED)

add_custom_target(padless_release_programs)

# padless_add_release_program(<name> <source> <expected output> <libraries>...)
function(padless_add_release_program name source expected_output)
  set(target release_${name})
  add_executable(${target} ${source})
  padless_configure_target(${target})
  set_target_properties(${target} PROPERTIES CXX_STANDARD 17 C_STANDARD 99 C_EXTENSIONS OFF)
  # Optimizing the programs would only take time.
  target_compile_options(${target} PRIVATE -Wpedantic -O0)
  target_link_libraries(${target} PRIVATE ${ARGN})
  add_dependencies(padless_release_programs ${target})
  add_test(NAME ${target} COMMAND ${target})
  set_tests_properties(${target} PROPERTIES
    PASS_REGULAR_EXPRESSION "${expected_output}" FAIL_REGULAR_EXPRESSION "Sanitizer")
endfunction()

set(passed "^all checks passed")
padless_add_release_program(readme 0.1.0/readme.cc "^33 36 39" padless)
padless_add_release_program(three_steps 0.1.0/three_steps.cc "the last output is 13\\.5" padless)
padless_add_release_program(causal_conv 0.1.0/causal_conv.c "^1 3 6 9 12" padless)
padless_add_release_program(cxx 0.1.0/whole_api.cc ${passed} padless Eigen3::Eigen Threads::Threads)
padless_add_release_program(c 0.1.0/whole_api.c ${passed} padless)

# Binary compatibility: it sees only the old headers, and so has their struct sizes and numbers.
padless_add_release_program(c_binary 0.1.0/whole_api.c ${passed} $<LINK_ONLY:padless>)
target_include_directories(release_c_binary PRIVATE 0.1.0/include)

add_test(NAME release_unedited COMMAND sha256sum --check --strict --quiet SHA256SUMS
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

if(BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING
   AND NOT CMAKE_CXX_FLAGS MATCHES "sanitize")
  add_test(NAME release_loader COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_loader.sh
           $<TARGET_FILE_DIR:padless> ${PROJECT_VERSION} ${CMAKE_CXX_COMPILER})
endif()
