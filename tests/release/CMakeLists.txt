# Programs written for the newest release, built and run against today's library. If one breaks, so do
# users' programs. They change only by the upgrade steps of CHANGELOG.md. ./run python runs Python's.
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
  padless_add_flags(${target} -Wpedantic -O0)
  target_link_libraries(${target} PRIVATE ${ARGN})
  add_dependencies(padless_release_programs ${target})
  add_test(NAME ${target} COMMAND ${target})
  set_tests_properties(${target} PROPERTIES
    PASS_REGULAR_EXPRESSION "${expected_output}" FAIL_REGULAR_EXPRESSION "Sanitizer")
endfunction()

set(passed "^all checks passed")
padless_add_release_program(readme 0.2.0/readme.cc "^33 36 39" padless)
padless_add_release_program(three_steps 0.2.0/three_steps.cc "the last output is 13\\.5" padless)
padless_add_release_program(causal_conv 0.2.0/causal_conv.c "^1 3 6 9 12" padless)
padless_add_release_program(squeeze_excite 0.2.0/squeeze_excite.cc "is 1\\.7616.*is 1\\.7616" padless)
padless_add_release_program(cxx_graphs 0.2.0/graphs.cc ${passed} padless)
padless_add_release_program(cxx 0.2.0/whole_api.cc ${passed} padless Eigen3::Eigen Threads::Threads)
foreach(name whole_api graphs)
  padless_add_release_program(c_${name} 0.2.0/${name}.c ${passed} padless)
  # Binary compatibility: it sees only the release's headers, and so has their struct sizes and numbers.
  padless_add_release_program(c_${name}_binary 0.2.0/${name}.c ${passed} $<LINK_ONLY:padless>)
  target_include_directories(release_c_${name}_binary PRIVATE 0.2.0/include)
endforeach()

add_test(NAME release_unedited COMMAND sha256sum --check --strict --quiet SHA256SUMS
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

if(BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING
   AND NOT CMAKE_CXX_FLAGS MATCHES "sanitize")
  add_test(NAME release_loader COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_loader.sh
           $<TARGET_FILE_DIR:padless> ${PROJECT_VERSION} ${CMAKE_CXX_COMPILER})
endif()
