// The instructions of the matrix tile's units in software, after Intel's Software Developer's
// Manual. Where a CPU would fault, these throw std::logic_error.
#ifndef PADLESS_TESTS_MATRIX_MODEL_H_
#define PADLESS_TESTS_MATRIX_MODEL_H_

#include <functional>

#include "kernels/matrix/tile_config.h"
#include "src/runtime/extensions.h"

namespace padless::testing {

// As kernels::Amx. Each thread has registers of its own.
class ModelTiles {
 public:
  static void LoadConfig(const kernels::TileConfig& config);
  static void StoreConfig(kernels::TileConfig& config);
  static void Release();

  template <int kTile>
  static void Load(const void* from, int64_t row_bytes) {
    Load(kTile, static_cast<const char*>(from), row_bytes);
  }
  template <int kTile>
  static void Store(void* to, int64_t row_bytes) {
    Store(kTile, static_cast<char*>(to), row_bytes);
  }
  template <DataType kInput, int kSums, int kInputs, int kWeights>
  static void Multiply() {
    Multiply(kInput, kSums, kInputs, kWeights);
  }

  // If set, it is told the address of each of this thread's loads.
  static thread_local std::function<void(const char*)> on_load;

 private:
  static void Load(int tile, const char* from, int64_t row_bytes);
  static void Store(int tile, char* to, int64_t row_bytes);
  static void Multiply(DataType input, int sums, int inputs, int weights);
};

// As kernels/matrix/units.h describes them.
struct ModelVectors {
  struct Sums {
    float lanes[16];
  };

  static void CopyBytes(char* to, const char* from, int count);
  static void RoundFloats(char* to, const char* from, int count);
  static Sums LoadSums(const char* from);
  static void StoreSums(char* to, const Sums& sums);
  static Sums AddPairs(Sums sums, const char* pair, const char* weights);
};

// The library's own tile code over the above, as AMX and as AVX-512 BF16.
internal::Extension ModelOfAmx();
internal::Extension ModelOfBfloatDot();

}  // namespace padless::testing

#endif  // PADLESS_TESTS_MATRIX_MODEL_H_
