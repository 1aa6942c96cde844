#include "src/ops/reduce/row_stage.h"

#include "src/exec/panes.h"

namespace padless::internal {
namespace {

struct RowFunction {
  const char* name;
  void (*kernel)(const kernels::RowArgs& args);
  float setting;
};

class RowStage final : public OperatorStage {
 public:
  RowStage(const Shape& shape, const RowFunction& function)
      : OperatorStage(PointwiseGeometry(shape, shape.back()),
                      {DataType::kFloat32, DataType::kFloat32},
                      {shape.back(), std::max<int64_t>(shape.back(), 1)}),
        function_(function) {}

  const char* algorithm() const override { return function_.name; }

  Cost CostOf(const Box& pixels) const override {
    constexpr double kCyclesPerRow = 20;
    constexpr double kCyclesPerElement = 0.7;
    return {.cycles = static_cast<double>(pixels.Volume()) *
                      (kCyclesPerRow +
                       kCyclesPerElement * static_cast<double>(geometry().output_shape.back()))};
  }

 private:
  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch /*scratch*/) const override {
    const Loops loops = BoxLoops(region.pixels, Addressing(operands.input, operands.output));
    const Offsets step = loops.levels > 0 ? loops.steps[0] : Offsets{};
    ForEachOuter(loops, 1, [&](const Offsets& at) {
      function_.kernel({operands.input.data + at.input, operands.output.data + at.output,
                        step.input, step.output, loops.levels > 0 ? loops.counts[0] : 1,
                        Length(region.channels), function_.setting});
    });
  }

  RowFunction function_;
};

}  // namespace

StagePointer MakeSoftmaxStage(const Machine& machine, const Shape& shape, float masked_below) {
  return Staged<RowStage>(shape,
                          RowFunction{"softmax", machine.kernels->rows.softmax, masked_below});
}

StagePointer MakeNormStage(const Machine& machine, const Shape& shape, float epsilon) {
  return Staged<RowStage>(shape, RowFunction{"norm", machine.kernels->rows.normalize, epsilon});
}

}  // namespace padless::internal
