# The plugin needs only ONNX Runtime's headers: the runtime hands it the API when it loads it.
find_path(PADLESS_ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
if(NOT PADLESS_ONNXRUNTIME_INCLUDE_DIR AND PADLESS_BUILD_PYTHON)
  padless_fetch_onnxruntime_headers()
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
  translate_moves.cc translate_quantized.cc translate_sizes.cc translate_windows.cc)
padless_configure_library_target(padless_onnxruntime)
padless_configure_guest(padless_onnxruntime none)  # It runs on the session's threads.
target_compile_definitions(padless_onnxruntime PRIVATE ORT_API_MANUAL_INIT)
target_include_directories(padless_onnxruntime SYSTEM PRIVATE ${PADLESS_ONNXRUNTIME_INCLUDE_DIR})
if(PADLESS_INSTALL)
  install(TARGETS padless_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
