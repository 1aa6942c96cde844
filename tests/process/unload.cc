// padless_unload MODULE: loads, runs and unloads it a few times. It has no OpenMP of its own, which
// would keep the runtime loaded.
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <thread>

int main(int /*argc*/, char** argv) {
  for (int round = 0; round < 3; ++round) {
    void* const module = dlopen(argv[1], RTLD_NOW);
    if (module == nullptr) {
      std::puts(dlerror());
      return 1;
    }
    const float result = reinterpret_cast<float (*)()>(dlsym(module, "RunLayer"))();
    dlclose(module);
    const bool unloaded = dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == nullptr;
    std::printf("%g, %s\n", result, unloaded ? "unloaded" : "still loaded");
    if (result != 2 || !unloaded) return 1;
    // Idle threads spin for a while, and would crash meanwhile if their code had gone.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return 0;
}
