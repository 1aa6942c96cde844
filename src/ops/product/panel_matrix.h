// A matrix of float weights that arrives at run time, in the panels that the direct tile reads.
// This is only its form. A step of a plan writes the panels, and a later one multiplies by them.
#ifndef PADLESS_SRC_OPS_PRODUCT_PANEL_MATRIX_H_
#define PADLESS_SRC_OPS_PRODUCT_PANEL_MATRIX_H_

#include <memory>

#include "src/exec/stage.h"
#include "src/runtime/machine.h"

namespace padless::internal {

class PanelMatrix {
 public:
  // Each row is a step of the tile, and each column an output channel. In a depthwise matrix, each
  // column also has an input channel of its own.
  PanelMatrix(const Machine& machine, int64_t rows, int64_t columns, bool is_depthwise = false);

  bool is_depthwise() const { return kernel_.layout.SpansGroups(); }
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  int64_t panel_width() const { return panel_width_; }
  int64_t panels() const { return CeilDiv(columns_, panel_width_); }
  int64_t PackedFloats() const { return rows_ * RoundUp(columns_, kernel_.layout.lanes); }

  // For so many pixels, times this many matrices.
  Cost CostOf(int64_t pixels, int64_t matrices = 1) const;

  // `from` is the whole matrix, of which one stride must be that of a float.
  void Pack(int64_t panel, const char* from, int64_t row_bytes, int64_t column_bytes,
            char* packed) const;

  // Runs the tile for whole panels. `args` has the pixels, the segments, the curve, and the buffers
  // of column 0. There is no bias.
  void Multiply(kernels::DirectArgs args, const char* packed, Interval columns) const;

 private:
  kernels::Panel PanelAt(int64_t column, const char* packed) const;

  Machine machine_;
  const kernels::DirectKernel& kernel_;
  int64_t rows_;
  int64_t columns_;
  int64_t panel_width_;
};

// Packs each matrix of an input that is [batch..., rows, columns] into an output that is
// [batch..., PackedFloats()]. The stage's pixels are [batch..., panels()].
std::unique_ptr<const Stage> MakePackingStage(const PanelMatrix& matrix);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_PRODUCT_PANEL_MATRIX_H_
