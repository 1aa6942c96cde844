# The tests and the benchmark walk the library's tables, which a shared library hides. They then
# link an archive of the same objects; the examples and the released programs test the real thing.
if(BUILD_SHARED_LIBS)
  add_library(padless_internal STATIC $<TARGET_OBJECTS:padless>)
  foreach(isa IN LISTS PADLESS_KERNEL_SETS)
    target_sources(padless_internal PRIVATE $<TARGET_OBJECTS:padless_kernels_${isa}>)
  endforeach()
  add_dependencies(padless_internal padless)
  set_target_properties(padless_internal PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(padless_internal INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(padless_internal INTERFACE ${PADLESS_RUNTIME_LINK_FLAGS})
else()
  add_library(padless_internal ALIAS padless)
endif()

# What the tests, the fuzzer and the benchmark share. It needs no test framework.
add_library(padless_test_support STATIC
  buffer.cc c_call.cc padded_copy.cc random_problem.cc reference.cc solve.cc texture.cc)
padless_configure_target(padless_test_support)
target_compile_options(padless_test_support PRIVATE -ffp-contract=off)
target_link_libraries(padless_test_support PUBLIC padless_internal)
