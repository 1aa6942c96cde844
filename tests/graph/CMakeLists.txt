# The reference for graphs, which alone is worth the time that optimizing takes.
add_library(padless_graph_reference STATIC arithmetic.cc estimate.cc moves.cc operators.cc)
padless_configure_target(padless_graph_reference)
target_link_libraries(padless_graph_reference PUBLIC padless_test_support)

# Random graphs, for the tests and the fuzzer. It needs no test framework.
add_library(padless_graph_support STATIC
  check_model.cc model.cc print.cc
  arithmetic_patterns.cc attention_patterns.cc draft.cc layer_patterns.cc move_patterns.cc
  random_model.cc type_patterns.cc)
padless_configure_test(padless_graph_support padless_graph_reference padless_hosting)

# It also shows that c_graph.h is plain C99.
add_library(padless_every_node STATIC every_node.c)
padless_configure_target(padless_every_node)
set_target_properties(padless_every_node PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(padless_every_node PRIVATE -Wpedantic)
target_link_libraries(padless_every_node PUBLIC padless_internal)
