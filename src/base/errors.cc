#include "src/base/errors.h"

#include <array>
#include <cstdio>

namespace padless::internal {

std::string Join(std::initializer_list<Piece> pieces) {
  std::string text;
  for (const Piece& piece : pieces) piece.AppendTo(text);
  return text;
}

Status Error(StatusCode code, std::initializer_list<Piece> pieces) { return {code, Join(pieces)}; }

void Append(std::string& text, std::string_view piece) { text += piece; }

void Append(std::string& text, double piece) {
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%g", piece);
  text += digits.data();
}

void Append(std::string& text, const Dims& piece) {
  text += "[";
  for (int i = 0; i < piece.size(); ++i) text += Concat(i > 0 ? ", " : "", piece[i]);
  text += piece.size() > kMaxRank ? ", ...]" : "]";
}

void Append(std::string& text, DataType piece) {
  static constexpr std::array kNames = {"float32", "int8",    "uint8",   "int32",
                                        "int64",   "float64", "float16", "bfloat16"};
  if (IsKnown(piece, DataType::kBfloat16)) {
    text += kNames[static_cast<size_t>(piece)];
  } else if (ElementSize(piece) > 0) {
    text += Concat("opaque (", ElementSize(piece), " bytes)");
  } else {
    text += Concat("unknown (", static_cast<int>(piece), ")");
  }
}

void Append(std::string& text, Pads piece) { text += Concat("(", piece.lo, ", ", piece.hi, ")"); }

void Append(std::string& text, Interval piece) {
  text += Concat("[", piece.begin, ", ", piece.end, ")");
}

}  // namespace padless::internal
