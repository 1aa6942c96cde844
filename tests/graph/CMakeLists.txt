# Random graphs and their reference, for the tests and the fuzzer. It needs no test framework.
add_library(padless_graph_support STATIC
  arithmetic.cc estimate.cc moves.cc operators.cc
  check_model.cc model.cc
  arithmetic_patterns.cc draft.cc layer_patterns.cc move_patterns.cc random_model.cc)
padless_configure_target(padless_graph_support)
# Only the reference is worth the time that optimizing takes.
set_source_files_properties(
  check_model.cc model.cc arithmetic_patterns.cc layer_patterns.cc move_patterns.cc random_model.cc
  PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(padless_graph_support PUBLIC padless_test_support)

# It also shows that c_graph.h is plain C99.
add_library(padless_every_node STATIC every_node.c)
padless_configure_target(padless_every_node)
set_target_properties(padless_every_node PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(padless_every_node PRIVATE -Wpedantic)
target_link_libraries(padless_every_node PUBLIC padless_internal)
