// A callable passed by reference. Unlike std::function it never allocates.
#ifndef PADLESS_SRC_BASE_FUNCTION_REF_H_
#define PADLESS_SRC_BASE_FUNCTION_REF_H_

namespace padless::internal {

// Valid as long as the callable, so use it only as a parameter.
template <class... Args>
class FunctionRef {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)  // NOLINT(google-explicit-constructor)
      : callable_(&callable), call_([](const void* erased, Args... args) {
          (*static_cast<const Callable*>(erased))(args...);
        }) {}

  void operator()(Args... args) const { call_(callable_, args...); }

 private:
  const void* callable_;
  void (*call_)(const void*, Args...);
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_BASE_FUNCTION_REF_H_
