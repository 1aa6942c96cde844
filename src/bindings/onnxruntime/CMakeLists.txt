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
# One unit, since ONNX Runtime's header takes longer to compile than any of these files.
set_target_properties(padless_onnxruntime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
padless_configure_library_target(padless_onnxruntime)
target_compile_definitions(padless_onnxruntime PRIVATE
  ORT_API_MANUAL_INIT PADLESS_VERSION="${PROJECT_VERSION}")
target_include_directories(padless_onnxruntime SYSTEM PRIVATE ${PADLESS_ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(padless_onnxruntime PRIVATE padless_hosting)
# The plugin runs on the session's threads, and must not bring a second OpenMP runtime into its host.
# This file holds all our use of OpenMP; compiled here without it, it replaces the archive's.
target_sources(padless_onnxruntime PRIVATE ${PROJECT_SOURCE_DIR}/src/runtime/default_threads.cc)
target_link_options(padless_onnxruntime PRIVATE
  $<IF:$<PLATFORM_ID:Darwin>,LINKER:-dead_strip_dylibs,LINKER:--as-needed>)
if(PADLESS_INSTALL)
  install(TARGETS padless_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
