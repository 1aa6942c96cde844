file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER sources EXCLUDE REGEX onnxruntime)
target_sources(padless PRIVATE ${sources})
