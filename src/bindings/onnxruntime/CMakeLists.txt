# The plugin needs only ONNX Runtime's headers: the runtime hands it the API when it loads it.
find_path(PADLESS_ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
if(NOT PADLESS_ONNXRUNTIME_INCLUDE_DIR AND PADLESS_BUILD_PYTHON)
  padless_download_headers(ONNXRUNTIME
    https://raw.githubusercontent.com/microsoft/onnxruntime/v1.24.2/include/onnxruntime/core/session
    onnxruntime_c_api.h=9ed0d7054a4e74249467365b25b415d36f51a44a6349e2a994a1812e4723d1e2
    onnxruntime_cxx_api.h=5eb8809db561261210ffcafcf9823873f0603fd799542797b6b728bb3f75e5f6
    onnxruntime_cxx_inline.h=022f4559009a35b157bc05a1aae9a59a2603a17e535d9410a49d0f9187f18039
    onnxruntime_ep_c_api.h=e94ac3490697bdb107844fa9d403952ee7136134132a057eae5c1207b57ce352
    onnxruntime_float16.h=88b242845d25981633a0bbd1c148e273cf8bfb016ea3f57c4af41a06530f72b0)
endif()
if(PADLESS_ONNXRUNTIME_INCLUDE_DIR)
  file(STRINGS ${PADLESS_ONNXRUNTIME_INCLUDE_DIR}/onnxruntime_c_api.h api_line
       REGEX "^#define ORT_API_VERSION")
  string(REGEX MATCH "[0-9]+" api_version "${api_line}")
endif()
if(NOT api_version GREATER_EQUAL 24)
  message(STATUS "ONNX Runtime 1.24 or later was not found, so its plugin will not be built")
  return()
endif()

add_library(padless_onnxruntime MODULE
  claim.cc kernel.cc node.cc provider.cc scope.cc translate.cc translate_convs.cc translate_math.cc
  translate_moves.cc translate_products.cc translate_quantized.cc translate_sizes.cc translate_windows.cc)
padless_configure_library_target(padless_onnxruntime)
padless_configure_guest(padless_onnxruntime none)  # It runs on the session's threads.
target_compile_definitions(padless_onnxruntime PRIVATE ORT_API_MANUAL_INIT)
target_include_directories(padless_onnxruntime SYSTEM PRIVATE ${PADLESS_ONNXRUNTIME_INCLUDE_DIR})
if(PADLESS_INSTALL)
  install(TARGETS padless_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
