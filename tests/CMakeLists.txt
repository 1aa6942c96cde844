option(PADLESS_TEST_EMULATED "Also test AVX-512 and VNNI over SIMDe; needs an AVX2 machine" OFF)
option(PADLESS_FUZZER "Build the libFuzzer targets; needs Clang" OFF)

padless_require(GTest)
padless_require(nlohmann_json)
padless_require(Eigen3)
find_package(Threads REQUIRED)
file(GLOB vectors CONFIGURE_DEPENDS vectors/*.jsonl)

# Test code is mostly templates of GoogleTest's, which take long to optimize and gain nothing.
function(padless_configure_test target)
  padless_configure_target(${target})
  padless_add_flags(${target} -O0)
  target_link_libraries(${target} PUBLIC padless_test_support ${ARGN})
endfunction()

add_library(padless_conformance_objects OBJECT
  conformance/main.cc conformance/operator_cases.cc conformance/planner_cases.cc)
padless_configure_test(padless_conformance_objects nlohmann_json::nlohmann_json)
add_executable(padless_conformance)
target_link_libraries(padless_conformance PRIVATE padless_conformance_objects)
foreach(file IN LISTS vectors)
  cmake_path(GET file STEM name)
  add_test(NAME conformance_${name} COMMAND padless_conformance ${file})
endforeach()
add_test(NAME conformance_notices_faults
         COMMAND padless_conformance ${CMAKE_CURRENT_SOURCE_DIR}/conformance/faulty.jsonl)
set_tests_properties(conformance_notices_faults PROPERTIES PASS_REGULAR_EXPRESSION "\n1 passed, 5 failed\n")

enable_language(C)
add_subdirectory(graph)
add_subdirectory(matrix)

add_library(padless_harness STATIC harness.cc)
padless_configure_test(padless_harness GTest::gtest_main Threads::Threads)

# All that depends on the instruction set. Emulated and cross builds run these.
add_library(padless_kernel_test_objects OBJECT
  attention_test.cc chain_test.cc conv_test.cc curves_test.cc depthwise_test.cc determinism_test.cc
  graph_accuracy_test.cc graph_quantized_test.cc graph_random_test.cc half_floats_test.cc layout_test.cc matrix/matrix_test.cc
  matrix/model_test.cc pool_test.cc quantized_test.cc random_test.cc reduce_test.cc resize_test.cc
  shapes_test.cc stage_test.cc sums_test.cc table_test.cc winograd_test.cc zeros_test.cc)
padless_configure_test(padless_kernel_test_objects padless_harness padless_graph_support padless_matrix_model)
if(PADLESS_OPENMP AND OpenMP_CXX_FOUND)
  target_compile_options(padless_kernel_test_objects PRIVATE ${openmp_flags})
endif()
add_executable(padless_kernel_tests)
target_link_libraries(padless_kernel_tests PRIVATE padless_kernel_test_objects)

add_executable(padless_api_tests
  c_api_test.cc caches_test.cc compat_test.cc eigen_test.cc limits_test.cc planner_test.cc
  graph_c_api_test.cc graph_fusion_test.cc graph_hosting_test.cc graph_passes_test.cc graph_test.cc
  partition_test.cc refusal_test.cc support/eigen_tensor.cc)
padless_configure_test(padless_api_tests padless_harness padless_graph_support padless_every_node Eigen3::Eigen)

# They replace operator new, so they are a program of their own.
add_executable(padless_memory_tests counted_new.cc graph_memory_test.cc memory_test.cc)
padless_configure_test(padless_memory_tests padless_harness padless_graph_support padless_every_node)

# The system's own files apart from the library, and the public headers after the system's.
get_target_property(sources padless SOURCES)
list(FILTER sources INCLUDE REGEX "src/runtime/(system_|cpu_features)")
list(APPEND sources src/runtime/threads_own.cc)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(padless_system_objects OBJECT ${sources} system_headers.cc)
padless_configure_target(padless_system_objects)
target_include_directories(padless_system_objects PUBLIC ${PROJECT_SOURCE_DIR}/include)
add_executable(padless_system_tests system_test.cc)
padless_configure_target(padless_system_tests)
target_link_libraries(padless_system_tests PRIVATE
  padless_system_objects GTest::gtest_main Threads::Threads ${CMAKE_DL_LIBS})

# In two halves, since they take longer than all the other tests together.
foreach(half 0 1)
  add_test(NAME kernel_tests_${half} COMMAND padless_kernel_tests --gtest_brief=1)
  set_tests_properties(kernel_tests_${half} PROPERTIES
    ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=${half}")
endforeach()
foreach(name api memory system)
  add_test(NAME ${name}_tests COMMAND padless_${name}_tests --gtest_brief=1)
endforeach()

# Sanitizers reserve terabytes, add symbols and multiply the size.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_CXX_FLAGS MATCHES "sanitize")
  add_test(NAME limits_in_200_megabytes COMMAND sh -c "ulimit -v 200000 && exec \"$@\"" sh
           $<TARGET_FILE:padless_api_tests> --gtest_filter=Limits.*)
  set(check ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.sh)
  foreach(isa IN LISTS PADLESS_KERNEL_SETS)
    add_test(NAME symbols_${isa} COMMAND_EXPAND_LISTS
             COMMAND ${check} kernels ${isa} $<TARGET_OBJECTS:padless_kernels_${isa}>)
  endforeach()
  if(BUILD_SHARED_LIBS)
    add_test(NAME symbols_exported COMMAND ${check} shared $<TARGET_FILE:padless>)
  endif()
  if(CMAKE_BUILD_TYPE STREQUAL "Release")
    add_test(NAME library_size COMMAND ${check} size $<TARGET_FILE:padless>)
  endif()
endif()

if(PADLESS_BUILD_BENCHMARKS)
  add_executable(padless_layer_table_tests layer_table_test.cc)
  padless_configure_test(padless_layer_table_tests padless_layer_table GTest::gtest_main)
  add_test(NAME layer_table_tests COMMAND padless_layer_table_tests --gtest_brief=1)
  add_executable(padless_choices_test choices_test.cc)
  padless_configure_test(padless_choices_test padless_layer_table GTest::gtest_main)
  target_compile_options(padless_choices_test PRIVATE -O1)
  target_compile_definitions(padless_choices_test PRIVATE PADLESS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME choices COMMAND padless_choices_test --gtest_brief=1)
  add_test(NAME bench_command_line
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/bench_test.sh $<TARGET_FILE:padless_bench>)
endif()

add_subdirectory(release)
if(PADLESS_OPENMP AND OpenMP_CXX_FOUND AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(process)
endif()

if(PADLESS_TEST_EMULATED AND "avx512" IN_LIST PADLESS_KERNEL_SETS)
  add_subdirectory(simde)
endif()

# Compiled in every build, so that they cannot rot.
add_library(padless_fuzzer_objects OBJECT fuzz/c_api_fuzzer.cc)
padless_configure_target(padless_fuzzer_objects)
target_link_libraries(padless_fuzzer_objects PUBLIC padless_test_support)
add_library(padless_graph_fuzzer_objects OBJECT fuzz/graph_fuzzer.cc)
padless_configure_test(padless_graph_fuzzer_objects padless_graph_support)
if(PADLESS_FUZZER)
  # Coverage of the drivers steers the search; in the kernels it would only slow it down.
  target_compile_options(padless PRIVATE -fsanitize=fuzzer-no-link)
  foreach(fuzzer padless_fuzzer padless_graph_fuzzer)
    add_executable(${fuzzer})
    target_link_libraries(${fuzzer} PRIVATE ${fuzzer}_objects)
    target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()

set_property(TEST kernel_tests_0 kernel_tests_1 api_tests memory_tests APPEND PROPERTY
  ENVIRONMENT LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp)
