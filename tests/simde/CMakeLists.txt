# The conformance cases and the random tests again, with the instruction sets above AVX2 built over
# SIMDe. These objects define all that the library's own would, so the linker leaves those out.
find_path(PADLESS_SIMDE_INCLUDE_DIR simde/x86/avx512.h REQUIRED)

add_library(padless_emulated_cpu OBJECT ${PROJECT_SOURCE_DIR}/src/runtime/cpu_features.cc)
padless_configure_library_target(padless_emulated_cpu)
target_compile_definitions(padless_emulated_cpu PRIVATE PADLESS_EMULATE_ABOVE_AVX2)
target_link_libraries(padless_emulated_cpu PRIVATE padless)

set(emulate -mavx2 -mfma -O1 -Wno-psabi -include ${CMAKE_CURRENT_SOURCE_DIR}/emulate.h)
padless_add_kernels(emulated_avx_vnni avx_vnni avx2.h DOT_ONLY OPTIONS ${emulate} -DPADLESS_HAS_VNNI)
padless_add_kernels(emulated_avx512 avx512 avx512.h OPTIONS ${emulate})
padless_add_kernels(emulated_avx512_vnni avx512_vnni avx512.h DOT_ONLY OPTIONS ${emulate} -DPADLESS_HAS_VNNI)
set(emulated padless_emulated_cpu padless_emulated_avx_vnni padless_emulated_avx512 padless_emulated_avx512_vnni)

add_executable(padless_emulated_conformance)
target_link_libraries(padless_emulated_conformance PRIVATE ${emulated} padless_conformance_objects)
add_test(NAME emulated_conformance COMMAND padless_emulated_conformance ${vectors})
set_tests_properties(emulated_conformance PROPERTIES
  PASS_REGULAR_EXPRESSION "avx_vnni avx512 avx512_vnni\n[0-9]+ passed, 0 failed")

add_executable(padless_emulated_tests)
target_link_libraries(padless_emulated_tests PRIVATE ${emulated} padless_kernel_test_objects)
add_test(NAME emulated_kernels
         COMMAND padless_emulated_tests --gtest_brief=1 --gtest_filter=*avx512*:*vnni*)
