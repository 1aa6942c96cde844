// The window of a convolution or a pool, as its node's attributes give it.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_GEOMETRY_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_GEOMETRY_H_

#include "padless/window.h"
#include "src/bindings/onnxruntime/node.h"

namespace padless::onnx {

// ONNX lists all the leading pads, then all the trailing ones.
inline std::vector<Pads> PairUp(const Ints& pads) {
  std::vector<Pads> pairs(pads.size() / 2);
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = {pads[i], pads[pairs.size() + i]};
  return pairs;
}

// A node's geometry, with every list at full length.
struct Geometry {
  Geometry(const Node& node, const Ints& kernel_shape)
      : rank(static_cast<int>(kernel_shape.size())),
        kernel(kernel_shape),
        strides(node.IntList("strides", Ints(rank, 1))),
        dilations(node.IntList("dilations", Ints(rank, 1))),
        auto_pad(node.Text("auto_pad", "NOTSET")),
        declared_size(Spatial(DeclaredShape(node.input(0)).value_or(Ints()))) {
    const Ints listed = node.IntList("pads", Ints(2 * kernel.size(), 0));
    Require(rank >= 1 && strides.size() == kernel.size() && dilations.size() == kernel.size() &&
                listed.size() == 2 * kernel.size(),
            "its lists differ in length");
    Require(AreModest(kernel, 1) && AreModest(strides, 1) && AreModest(dilations, 1) &&
                AreModest(listed, 0),
            "its window is out of range");
    pads = PairUp(listed);
    Require(auto_pad == "NOTSET" || ((IsSame() || auto_pad == "VALID") && AllAre(pads, Pads{})),
            "it has both auto_pad and pads");
    if (declared_size.size() != kernel.size() || !AreModest(declared_size, 1)) declared_size = {};
  }

  bool IsSame() const { return auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER"; }
  int64_t Extent(int axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }

  Window ToWindow() const {
    if (!IsSame()) return {strides, dilations, Padding::Explicit(pads)};
    // ONNX Runtime leaves the dilation out of SAME, and lets its total go negative; from -2 on,
    // that moves the windows.
    for (int i = 0; i < rank; ++i) {
      Require(dilations[i] == 1 && strides[i] - kernel[i] < 2, "the CPU provider's SAME differs");
    }
    return {strides, dilations, auto_pad == "SAME_UPPER" ? Padding::Same() : Padding::SameLower()};
  }

  int rank;
  Ints kernel;
  Ints strides;
  Ints dilations;
  std::vector<Pads> pads;
  std::string auto_pad;
  Ints declared_size;  // Empty unless all are known.
};

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_GEOMETRY_H_
