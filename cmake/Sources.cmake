# The library's sources, but for the kernels.
target_sources(padless PRIVATE
  src/base/check.cc
  src/base/data_type.cc
  src/base/errors.cc
  src/bindings/c_api.cc
  src/bindings/c_arguments.cc
  src/bindings/c_graph.cc
  src/bindings/c_graph_plan.cc
  src/bindings/c_results.cc
  src/exec/box.cc
  src/exec/chain.cc
  src/exec/chain_choice.cc
  src/exec/driver.cc
  src/exec/panes.cc
  src/exec/row_chain.cc
  src/exec/scratch.cc
  src/exec/stage.cc
  src/graph/model/builder.cc
  src/graph/model/builder_arithmetic.cc
  src/graph/model/builder_composites.cc
  src/graph/model/builder_impl.cc
  src/graph/model/builder_operators.cc
  src/graph/model/constants.cc
  src/graph/model/node.cc
  src/graph/model/spellings.cc
  src/graph/model/stored_tensor.cc
  src/graph/model/verify.cc
  src/graph/model/writer.cc
  src/graph/passes/affine.cc
  src/graph/passes/arithmetic.cc
  src/graph/passes/constant_passes.cc
  src/graph/passes/curves.cc
  src/graph/passes/fold.cc
  src/graph/passes/fold_affine.cc
  src/graph/passes/fold_window.cc
  src/graph/passes/layout.cc
  src/graph/passes/pack.cc
  src/graph/passes/passes.cc
  src/graph/passes/patterns.cc
  src/graph/passes/quantize.cc
  src/graph/passes/reshapes.cc
  src/graph/passes/rewriter.cc
  src/graph/passes/stored_weights.cc
  src/graph/passes/tabulate.cc
  src/graph/plan/arena.cc
  src/graph/plan/attention.cc
  src/graph/plan/chaining.cc
  src/graph/plan/fusion.cc
  src/graph/plan/graph.cc
  src/graph/plan/homes.cc
  src/graph/plan/lower.cc
  src/graph/plan/lower_operator.cc
  src/graph/plan/measure.cc
  src/graph/plan/placement.cc
  src/graph/plan/run.cc
  src/graph/plan/step_writer.cc
  src/ops/checked_view.cc
  src/ops/conv/activation.cc
  src/ops/conv/algorithm.cc
  src/ops/conv/conv.cc
  src/ops/conv/conv_operator.cc
  src/ops/conv/depthwise/regroup.cc
  src/ops/conv/depthwise/sliding.cc
  src/ops/conv/depthwise/sliding_filter.cc
  src/ops/conv/direct/direct.cc
  src/ops/conv/direct/direct_filter.cc
  src/ops/conv/direct/kernel_choice.cc
  src/ops/conv/direct/matrix.cc
  src/ops/conv/direct/mixed_tile.cc
  src/ops/conv/direct/packing.cc
  src/ops/conv/direct/pane_bias.cc
  src/ops/conv/direct/panels.cc
  src/ops/conv/direct/phases.cc
  src/ops/conv/direct/pruned.cc
  src/ops/conv/direct/row_ends.cc
  src/ops/conv/direct/stager.cc
  src/ops/conv/direct/tap_by_tap.cc
  src/ops/conv/direct/tap_merging.cc
  src/ops/conv/direct/zero_skipper.cc
  src/ops/conv/filter.cc
  src/ops/conv/filter_forms.cc
  src/ops/conv/requantizer.cc
  src/ops/conv/winograd/direct_tiles.cc
  src/ops/conv/winograd/filter_transform.cc
  src/ops/conv/winograd/tile_block.cc
  src/ops/conv/winograd/tile_screen.cc
  src/ops/conv/winograd/tiling.cc
  src/ops/conv/winograd/transform.cc
  src/ops/conv/winograd/winograd.cc
  src/ops/conv/winograd/winograd_choice.cc
  src/ops/conv/winograd/winograd_cost.cc
  src/ops/conv/winograd/winograd_error.cc
  src/ops/conv/winograd/winograd_filter.cc
  src/ops/copy.cc
  src/ops/copy_blocks.cc
  src/ops/elementwise/program.cc
  src/ops/elementwise/stages.cc
  src/ops/gradient_stage.cc
  src/ops/layout.cc
  src/ops/operator.cc
  src/ops/pad.cc
  src/ops/plan.cc
  src/ops/pool/narrow_pixels.cc
  src/ops/pool/pool.cc
  src/ops/pool/pool_gradient.cc
  src/ops/pool/pool_options.cc
  src/ops/pool/pooler.cc
  src/ops/pool/running_axis.cc
  src/ops/product/computed_conv.cc
  src/ops/product/panel_matrix.cc
  src/ops/product/product.cc
  src/ops/quantization.cc
  src/ops/reduce/reduce.cc
  src/ops/reduce/row_stage.cc
  src/ops/resize/resize.cc
  src/ops/resize/resize_stage.cc
  src/ops/run.cc
  src/ops/scatter.cc
  src/ops/tensor.cc
  src/planner/compat.cc
  src/planner/geometry.cc
  src/planner/merged_taps.cc
  src/planner/resampling.cc
  src/planner/runs.cc
  src/planner/whole_window.cc
  src/runtime/machine.cc  # Before those that it calls, so that they are linked beside it.
  src/runtime/caches.cc
  src/runtime/kernel_sets.cc
  src/runtime/cpu_features.cc
  src/runtime/extensions.cc
  src/runtime/parallel.cc)

if(WIN32)
  set(system_sources src/runtime/system_windows.cc)
else()
  set(system_sources src/runtime/system_posix.cc)
  if(APPLE)
    list(APPEND system_sources src/runtime/system_macos.cc)
  elseif(CMAKE_SYSTEM_NAME MATCHES "^(Linux|Android)$")
    list(APPEND system_sources src/runtime/system_linux.cc)
  endif()
endif()
target_sources(padless PRIVATE ${system_sources})

# The time goes into the kernels. Elsewhere -O3 only adds size and build time.
target_compile_options(padless PRIVATE "$<$<CONFIG:Release>:${PADLESS_GNU}-O2;${PADLESS_GNU}-ftree-vectorize>")
# So does a cold part for each function that can fail, with its own symbols and unwinding tables.
target_compile_options(padless PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-reorder-blocks-and-partition>)

# And so do copies of blocks that save a jump, and the padding before functions and jumps.
target_compile_options(padless PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-freorder-blocks-algorithm=simple;-fno-align-jumps;-fno-align-functions>")

# And so do the loops over panes, which call themselves for each axis, if GCC unrolls those calls.
target_compile_options(padless PRIVATE "$<$<CXX_COMPILER_ID:GNU>:--param=max-inline-recursive-depth=1;--param=max-inline-recursive-depth-auto=1>")

# And so does the way out of a function on an exception, which has a call for each of its vectors.
target_compile_options(padless PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-fno-sized-deallocation;-fno-partial-inlining;-fno-thread-jumps>")

# A program links most of each of these groups in any case. Compiled as one source, a group takes
# a third of the time, and has one copy of each inline function.
if(NOT CMAKE_UNITY_BUILD)
  set_target_properties(padless PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources padless SOURCES)
  foreach(source IN LISTS sources)
    if(source MATCHES "^src/(graph|planner)/")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
    elseif(source MATCHES "^src/ops/(elementwise|product|reduce)/")  # Only graphs use them.
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP graph)
    elseif(source MATCHES "^src/(exec|ops)/")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP operators)
    elseif(source MATCHES "^src/bindings/(c_graph)?")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP bindings${CMAKE_MATCH_1})
    endif()
  endforeach()
endif()
