// Growing a convolution or pool into the chain of nodes that one padless operator can run:
//
//   [Resize] [Pad] (convolution or pool) [Add] [activation]
//
// with the Transposes that ONNX Runtime has put anywhere among them.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_FUSION_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_FUSION_H_

#include <optional>
#include <set>
#include <vector>

#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {

struct Fusion {
  Recipe recipe;
  std::vector<Node> nodes = {};
  Value input{nullptr};
  Value residual{nullptr};  // Channels-last, if there is one.
  Value output{nullptr};
  bool input_channels_last = false;
  bool output_channels_last = false;
};

// The ids of the nodes that are ours to take.
using FreeNodes = std::set<size_t>;

// Takes the chain's nodes out of `free`. A node that ONNX Runtime has yet to convert stays alone:
// all that is claimed before the conversion must be claimed after it, and neighbours might not be.
std::optional<Fusion> Fuse(Node anchor, FreeNodes& free);

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_FUSION_H_
