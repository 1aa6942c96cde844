// A random model in the making, and the patterns that extend it.
#ifndef PADLESS_TESTS_GRAPH_DRAFT_H_
#define PADLESS_TESTS_GRAPH_DRAFT_H_

#include <vector>

#include "tests/graph/model.h"
#include "tests/support/random_problem.h"

namespace padless::testing {

class Draft : public Model {
 public:
  Draft(Dice& source, int trials, bool channels_first)
      : Model(trials), dice(source), channels_first_(channels_first) {}

  Id Last() const { return static_cast<Id>(nodes().size()) - 1; }

  // ---- Layout. With channels first, values are held as an importer of ONNX would hold them, with
  // two transposes around each operator.

  int ChannelAxis(Id x) const;
  std::vector<int> SpatialAxes(Id x) const;
  Id ForOperator(Id x) { return channels_first_ ? ToChannelsLast(x) : x; }
  Id FromOperator(Id x) { return channels_first_ ? ToChannelsFirst(x) : x; }

  // ---- Shapes

  bool IsFixed(Id x, int axis) const;
  // Throws Misfit if the size differs between trials.
  int64_t FixedSize(Id x, int axis) const;
  // As a constant or as SizeOf.
  Size DrawSize(Id x, int axis);
  // Any axis, counted from either end.
  int DrawAxis(Id x);
  int64_t DrawChannels();
  int64_t DrawDivisor(int64_t n);

  // ---- Data

  Array DrawArray(DataType type, const Shape& shape);
  // Gaussian, and such that a sum of `terms` products is as large as its inputs.
  Array DrawWeights(const Shape& shape, int64_t terms);
  // Of either sign, and from 0.5 to 2 in size.
  Array DrawFactors(const Shape& shape);
  Id NewInput(DataType type, const std::vector<Shape>& shapes);
  // A constant with one factor for each channel of x, or one in all.
  Id PerChannel(Id x);
  // A scalar, or a constant of one element.
  Id Number(float value);
  // An old or a new value whose shape is that of x, but perhaps on one axis.
  Id Peer(Id x, int free_axis = -1);

  Dice& dice;

 private:
  bool channels_first_;
};

// Each pattern adds nodes that read x and returns the last, or throws Misfit.
namespace patterns {

// ---- layer_patterns.cc

// It keeps the spatial sizes.
Id SameConv(Draft& d, Id x, int64_t outputs);
Id AnyConv(Draft& d, Id x);
Id ConvBlock(Draft& d, Id x);
Id AnyPool(Draft& d, Id x);
Id AnyResize(Draft& d, Id x);
Id AnyPad(Draft& d, Id x);
Id PadOrResizeThenWindow(Draft& d, Id x);
Id ExportedWindow(Draft& d, Id x);
Id Gradient(Draft& d, Id x);
Id Product(Draft& d, Id x);
Id ComputedConv(Draft& d, Id x);
Id SqueezeExcite(Draft& d, Id x);

// ---- attention_patterns.cc

Id ProductOfValues(Draft& d, Id x);
Id Attention(Draft& d, Id x);

// ---- arithmetic_patterns.cc

Activation DrawActivation(Dice& dice);
Id Curve(Draft& d, Id x);
Id SpelledCurve(Draft& d, Id x);
Id ScaleAndShift(Draft& d, Id x);
Id Residual(Draft& d, Id x);
Id Broadcast(Draft& d, Id x);
Id Choice(Draft& d, Id x);
Id Expand(Draft& d, Id x);
Id LongRun(Draft& d, Id x);
Id Statistic(Draft& d, Id x);

// ---- type_patterns.cc

Id QuantizedBlock(Draft& d, Id x);
Id Narrowed(Draft& d, Id x);

// ---- move_patterns.cc

Id AnyTranspose(Draft& d, Id x);
Id AnyReshape(Draft& d, Id x);
Id AnySlice(Draft& d, Id x);
Id AnyConcat(Draft& d, Id x);
Id DenseBlock(Draft& d, Id x);
Id SplitAndJoin(Draft& d, Id x);
Id Shuffle(Draft& d, Id x);
Id PixelShuffle(Draft& d, Id x);
Id PixelUnshuffle(Draft& d, Id x);

}  // namespace patterns
}  // namespace padless::testing

#endif  // PADLESS_TESTS_GRAPH_DRAFT_H_
