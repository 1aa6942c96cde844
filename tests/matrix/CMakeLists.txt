# The matrix tile over a software model of its instructions, so that every machine tests it.
list(GET PADLESS_KERNEL_SETS 0 lowest)
padless_add_kernels(model_kernels model ${lowest}.h SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/model_kernels.cc)

add_library(padless_matrix_model STATIC model.cc $<TARGET_OBJECTS:padless_model_kernels>)
padless_configure_target(padless_matrix_model)
target_link_libraries(padless_matrix_model PUBLIC padless_internal)
