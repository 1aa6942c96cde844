// Carrying a floating-point mode to another thread, and leaving each thread's state as it was.
#ifndef PADLESS_SRC_RUNTIME_FLOAT_MODE_H_
#define PADLESS_SRC_RUNTIME_FLOAT_MODE_H_

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

#include "padless/tensor.h"

namespace padless::internal {

// Rounding, the treatment of denormals, traps and exception flags.
class FloatMode {
 public:
#if defined(__x86_64__)
  // Only MXCSR: no code here uses the x87 unit, whose state takes longer to save than a small
  // layer.
  static FloatMode Current() { return FloatMode(_mm_getcsr()); }
  static FloatMode Default() { return FloatMode(_MM_MASK_MASK); }
  void Restore() const { _mm_setcsr(state_); }
  void EnterWithoutTraps() const { _mm_setcsr(state_ | _MM_MASK_MASK); }

 private:
  explicit FloatMode(unsigned state) : state_(state) {}
  unsigned state_;
#else
  static FloatMode Current() {
    FloatMode mode;
    std::fegetenv(&mode.state_);
    return mode;
  }
  static FloatMode Default() {
    const FloatMode before = Current();
    std::fesetenv(FE_DFL_ENV);
    const FloatMode mode = Current();
    before.Restore();
    return mode;
  }
  void Restore() const { std::fesetenv(&state_); }
  void EnterWithoutTraps() const {
    Restore();
    std::fenv_t unused;
    std::feholdexcept(&unused);
  }

 private:
  std::fenv_t state_ = {};
#endif
};

// The mode in which to compute a type. Results other than floats are exact by definition, so the
// caller's rounding must not reach them.
inline FloatMode ModeFor(DataType output) {
  return output == DataType::kFloat32 ? FloatMode::Current() : FloatMode::Default();
}

// Traps are off inside the scope, because idle lanes and discarded tiles may raise anything.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(const FloatMode& mode) : saved_(FloatMode::Current()) {
    mode.EnterWithoutTraps();
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() { saved_.Restore(); }

 private:
  FloatMode saved_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_FLOAT_MODE_H_
