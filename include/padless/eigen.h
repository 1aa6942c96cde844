// Eigen tensors as padless views, and Eigen's thread pool as an executor. Header-only: only code
// that includes it needs Eigen, 3.4 or later. Include it before Eigen's Tensor module, or define
// EIGEN_USE_THREADS yourself.
#ifndef PADLESS_EIGEN_H_
#define PADLESS_EIGEN_H_

#ifndef EIGEN_USE_THREADS
#define EIGEN_USE_THREADS
#endif

#include <type_traits>
#include <unsupported/Eigen/CXX11/Tensor>

#include "padless/compat.h"
#include "padless/executor.h"
#include "padless/tensor.h"

namespace padless {

// A view of an Eigen::Tensor, TensorFixedSize or TensorMap; nothing is copied. It is a TensorView
// if the elements can be written, and otherwise a ConstTensorView. Dimensions are listed in order
// of memory, so a row-major (N, H, W, C) and a column-major (C, W, H, N) both become [N, H, W, C].
template <class EigenTensor>
auto ViewOf(EigenTensor& tensor) {
  constexpr int kRank = EigenTensor::NumIndices;
  constexpr bool kRowMajor = static_cast<int>(EigenTensor::Layout) == Eigen::RowMajor;
  Shape shape;
  for (int i = 0; i < kRank; ++i) shape.push_back(tensor.dimension(kRowMajor ? i : kRank - 1 - i));
  constexpr bool kReadOnly = std::is_const_v<std::remove_pointer_t<decltype(tensor.data())>>;
  return std::conditional_t<kReadOnly, ConstTensorView, TensorView>(tensor.data(), shape);
}

// A map does not own its memory, so a temporary one will do.
template <class Plain, int kOptions>
auto ViewOf(Eigen::TensorMap<Plain, kOptions>&& map) {
  return ViewOf(map);
}

// Runs on the device's pool and the calling thread; the device must outlive the executor's use.
// From one of the pool's own threads it runs serially, since waiting there could deadlock.
inline Executor ExecutorOf(const Eigen::ThreadPoolDevice& device) {
  const auto parallel_for = [](void* context, int count, Executor::Task task, void* task_context) {
    const auto& pool = *static_cast<const Eigen::ThreadPoolDevice*>(context);
    const int others = pool.currentThreadId() < 0 ? count - 1 : 0;
    Eigen::Barrier barrier(static_cast<unsigned>(others));
    for (int index = 0; index < others; ++index) {
      pool.getPool()->Schedule([=, &barrier] {
        task(task_context, index);
        barrier.Notify();
      });
    }
    for (int index = others; index < count; ++index) task(task_context, index);
    barrier.Wait();
  };
  return {device.numThreads(), parallel_for, const_cast<Eigen::ThreadPoolDevice*>(&device)};
}
Executor ExecutorOf(const Eigen::ThreadPoolDevice&& device) = delete;

namespace compat::tf {

// `padding` must be VALID or SAME; Eigen has nothing for TensorFlow's EXPLICIT.
inline Eigen::PaddingType BrainPadding2EigenPadding(Padding padding) {
  return padding == VALID ? Eigen::PADDING_VALID : Eigen::PADDING_SAME;
}

}  // namespace compat::tf

}  // namespace padless

#endif  // PADLESS_EIGEN_H_
