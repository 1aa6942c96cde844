# The delegate needs only LiteRT's headers: it reaches the runtime through a table of functions.
find_path(PADLESS_LITERT_INCLUDE_DIR NAMES tflite/core/c/builtin_op_data.h tensorflow/lite/core/c/builtin_op_data.h)
if(NOT PADLESS_LITERT_INCLUDE_DIR AND PADLESS_BUILD_PYTHON)
  padless_download_litert_headers()
endif()
if(NOT PADLESS_LITERT_INCLUDE_DIR)
  message(STATUS "LiteRT's headers were not found, so its delegate will not be built")
  return()
endif()

add_library(padless_litert SHARED
  claim.cc delegate.cc kernel.cc model.cc scope.cc translate_math.cc translate_moves.cc translate_windows.cc)
add_library(padless::litert ALIAS padless_litert)
set_target_properties(padless_litert PROPERTIES EXPORT_NAME litert)
padless_configure_library_target(padless_litert)
padless_configure_guest(padless_litert own)  # LiteRT lends a delegate no threads.
target_include_directories(padless_litert SYSTEM PRIVATE ${PADLESS_LITERT_INCLUDE_DIR}
  ${PADLESS_LITERT_INCLUDE_DIR}/tflite ${PADLESS_LITERT_INCLUDE_DIR}/tensorflow/lite)
target_include_directories(padless_litert INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
if(PADLESS_INSTALL)
  install(TARGETS padless_litert EXPORT padless INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endif()
