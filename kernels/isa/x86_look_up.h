// ByteTable for x86. The includer defines RepeatSixteen (a broadcast of 16 bytes), ShuffleBytes
// (pshufb) and SelectByTopBit.
#ifndef PADLESS_KERNELS_ISA_X86_LOOK_UP_H_
#define PADLESS_KERNELS_ISA_X86_LOOK_UP_H_

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

#define PADLESS_HAS_BYTE_TABLE

// A shuffle reads 16 entries, and gives 0 for a negative index. So in each half of the table, an
// index reads its own row and all before, and each row holds its XOR with the one before.
class ByteTable {
 public:
  PADLESS_INLINE explicit ByteTable(const char* entries) {
    for (int64_t row = 0; row < 16; ++row) {
      rows_[row] = RepeatSixteen(entries + 16 * row);
      if (row % 8 != 0) rows_[row] ^= RepeatSixteen(entries + 16 * (row - 1));
    }
  }

  PADLESS_INLINE Bytes operator[](Bytes x) const {
    Bytes index = x & Splat(uint8_t{0x7F});
    Bytes low = ShuffleBytes(rows_[0], index);
    Bytes high = ShuffleBytes(rows_[8], index);
    PADLESS_UNROLL
    for (int row = 1; row < 8; ++row) {
      index -= Splat(uint8_t{16});
      low ^= ShuffleBytes(rows_[row], index);
      high ^= ShuffleBytes(rows_[8 + row], index);
    }
    return SelectByTopBit(x, high, low);
  }

 private:
  Bytes rows_[16];
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_ISA_X86_LOOK_UP_H_
