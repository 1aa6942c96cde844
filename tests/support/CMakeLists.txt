# What the tests, the fuzzer and the benchmark share. It needs no test framework.
add_library(padless_test_support STATIC
  buffer.cc c_call.cc padded_copy.cc random_problem.cc reference.cc solve.cc system.cc texture.cc)
padless_configure_target(padless_test_support)
padless_add_flags(padless_test_support -ffp-contract=off)
target_link_libraries(padless_test_support PUBLIC padless_internal)
