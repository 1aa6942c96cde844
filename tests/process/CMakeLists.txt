# padless as a guest in a process that forks, or that unloads it.
add_executable(padless_fork_tests fork_test.cc)
padless_configure_test(padless_fork_tests padless_harness)
target_compile_options(padless_fork_tests PRIVATE ${openmp_flags})
add_test(NAME process_fork COMMAND padless_fork_tests --gtest_brief=1)

add_library(padless_test_module MODULE module.cc)
padless_configure_target(padless_test_module)
target_link_libraries(padless_test_module PRIVATE padless)
target_link_options(padless_test_module PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/module.map)
add_executable(padless_unload unload.cc)
padless_configure_target(padless_unload)
target_link_libraries(padless_unload PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(padless_unload padless_test_module)
add_test(NAME process_unload COMMAND padless_unload $<TARGET_FILE:padless_test_module>)

set_property(TEST process_fork PROPERTY
  ENVIRONMENT LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/leaks.supp)
# LLVM 14's leak checker crashes at the end of this test, in its scan of the threads.
set_property(TEST process_unload PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
