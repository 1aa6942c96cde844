// A convolution's weights as Filter::weights has them, while they wait to be packed.
#ifndef PADLESS_SRC_GRAPH_MODEL_PLAIN_WEIGHTS_H_
#define PADLESS_SRC_GRAPH_MODEL_PLAIN_WEIGHTS_H_

#include <functional>
#include <utility>
#include <vector>

namespace padless::internal {

class PlainWeights {
 public:
  explicit PlainWeights(std::vector<float> values)
      : size_(values.size()), values_(std::move(values)) {}
  // Those that a host still holds are read only for each use, so that a model's are not all held
  // twice. 8-bit ones would even take four times the room.
  PlainWeights(size_t size, std::function<std::vector<float>()> read)
      : size_(size), read_(std::move(read)) {}

  size_t size() const { return size_; }

  std::vector<float> Copy() const { return read_ ? read_() : values_; }
  // The caller has them until it gives them back.
  std::vector<float> Take() { return read_ ? read_() : std::move(values_); }
  void GiveBack(std::vector<float> values, bool are_changed) {
    if (are_changed) read_ = nullptr;
    if (!read_) values_ = std::move(values);
  }

 private:
  size_t size_;
  std::vector<float> values_;
  std::function<std::vector<float>()> read_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_MODEL_PLAIN_WEIGHTS_H_
