// A product of two tensors is a 1x1 convolution, with other weights for each index of the batch.
#include "src/ops/product/product.h"

#include "src/exec/panes.h"
#include "src/ops/product/panel_matrix.h"

namespace padless::internal {
namespace {

class ProductStage final : public OperatorStage {
 public:
  ProductStage(const PanelMatrix& matrix, const Shape& output_shape)
      : OperatorStage(PointwiseGeometry(output_shape, matrix.rows()),
                      {DataType::kFloat32, DataType::kFloat32, /*takes_residual=*/true},
                      {matrix.columns(), matrix.panel_width()}),
        matrix_(matrix) {}

  const char* algorithm() const override { return "product"; }
  const PanelMatrix* computed_weights() const override { return &matrix_; }
  kernels::Curve* FreeCurve() override { return &curve_; }
  double Multiplies() const override {
    return static_cast<double>(geometry().OutputPixels().Volume() * matrix_.columns()) *
           static_cast<double>(matrix_.rows());
  }
  Cost CostOf(const Box& pixels) const override { return matrix_.CostOf(pixels.Volume()); }

 private:
  Interval InputChannels(Interval /*outputs*/) const override { return {0, matrix_.rows()}; }

  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch /*scratch*/) const override {
    const int batch_rank = region.pixels.rank - 1;
    Addressing addressing(operands.input, operands.output, operands.residual);
    // The position serves as the offset of the weights.
    for (int axis = 0; axis < batch_rank; ++axis)
      addressing.strides[axis].position = operands.weights.strides[axis];
    const Interval rows = region.pixels.ranges[batch_rank];
    const kernels::Segment all_inputs = {0, matrix_.rows() * kFloatBytes, 0, nullptr};
    kernels::DirectArgs args = {};
    args.buffers = addressing.buffers;
    args.pixels = {{}, {Length(rows), 1, 1, 1}, {addressing.strides[batch_rank]}};
    args.segments = &all_inputs;
    args.segment_count = 1;
    args.epilogue.curve = curve_;
    ForEachOuter(BoxLoops({batch_rank, region.pixels.ranges}, addressing), 0,
                 [&](const Offsets& at) {
                   args.pixels.first = at;
                   Move(args.pixels.first, addressing.strides[batch_rank], rows.begin, rows.begin);
                   matrix_.Multiply(args, operands.weights.data + at.position, region.channels);
                 });
  }

  PanelMatrix matrix_;
  kernels::Curve curve_ = {};
};

}  // namespace

StagePointer MakeProductStage(const Machine& machine, const Shape& output_shape, int64_t depth) {
  return Staged<ProductStage>(PanelMatrix(machine, depth, output_shape.back()), output_shape);
}

}  // namespace padless::internal
