// A pixel that is not a whole number of vectors ends with one that overlaps the one before.
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

template <int kBytes>
PADLESS_INLINE void Move(char* to, const char* from) {
  if constexpr (kBytes == kVectorBytes) {
    Store(to, Load<Bytes>(from));
  } else {
    __builtin_memcpy(to, from, kBytes);
  }
}

// Copies pixel i from source(i), in the largest moves that fit a pixel.
template <int kMove = kVectorBytes, class Source>
PADLESS_INLINE void CopyPixels(OutputLine output, const Source& source) {
  if constexpr (kMove > 1) {
    if (output.pixel_bytes < kMove) return CopyPixels<kMove / 2>(output, source);
  }
  const int64_t last = output.pixel_bytes - kMove;
  for (int64_t i = 0; i < output.pixels; ++i) {
    char* const to = output.data + i * output.pixel_step;
    const char* const from = source(i);
    if constexpr (kMove == kVectorBytes) {
      int64_t at = 0;
      for (; at + kMove < last; at += 2 * int64_t{kMove}) {
        Move<kMove>(to + at, from + at);
        Move<kMove>(to + at + kMove, from + at + kMove);
      }
      if (at < last) Move<kMove>(to + at, from + at);
    } else if (last > 0) {
      Move<kMove>(to, from);
    }
    Move<kMove>(to + last, from + last);
  }
}

// The sources of one pixel.
struct Mix {
  const char* first;
  const char* second;
  Floats first_weight;
  Floats second_weight;

  template <bool kPartial = false>
  PADLESS_INLINE Floats At(int64_t at, int lanes = kLanes) const {
    return Fma(LoadLanes<kPartial>(second + at, lanes), second_weight,
               LoadLanes<kPartial>(first + at, lanes) * first_weight);
  }
};

template <class MixOf>
PADLESS_INLINE void MixPixels(OutputLine output, const MixOf& mix_of) {
  if (output.pixel_bytes < kVectorBytes) {
    const auto lanes = static_cast<int>(output.pixel_bytes / kFloatBytes);
    for (int64_t i = 0; i < output.pixels; ++i) {
      StoreFirst(output.data + i * output.pixel_step, mix_of(i).template At<true>(0, lanes), lanes);
    }
    return;
  }
  const int64_t last = output.pixel_bytes - kVectorBytes;
  for (int64_t i = 0; i < output.pixels; ++i) {
    char* const to = output.data + i * output.pixel_step;
    const Mix mix = mix_of(i);
    int64_t at = 0;
    for (; at + kVectorBytes < last; at += 2 * kVectorBytes) {
      Store(to + at, mix.At(at));
      Store(to + at + kVectorBytes, mix.At(at + kVectorBytes));
    }
    if (at < last) Store(to + at, mix.At(at));
    Store(to + last, mix.At(last));
  }
}

// A line without gaps is one long pixel, however few its channels.
PADLESS_INLINE OutputLine Joined(OutputLine line) {
  if (line.pixel_step != line.pixel_bytes) return line;
  return {line.data, 1, line.pixels * line.pixel_bytes, 0};
}

void Pick(const char* input, const ResizeTaps* taps, OutputLine output) {
  CopyPixels(output, [=](int64_t i) { return input + taps[i].first; });
}

void Interpolate(const char* input, const ResizeTaps* taps, OutputLine output) {
  MixPixels(output, [=](int64_t i) {
    return Mix{input + taps[i].first, input + taps[i].second, Splat(taps[i].first_weight),
               Splat(taps[i].second_weight)};
  });
}

void Copy(const char* input, OutputLine output) {
  CopyPixels(Joined(output), [=](int64_t i) { return input + i * output.pixel_bytes; });
}

void Blend(const char* first, const char* second, float weight, OutputLine output) {
  MixPixels(Joined(output), [=](int64_t i) {
    return Mix{first + i * output.pixel_bytes, second + i * output.pixel_bytes, Splat(1 - weight),
               Splat(weight)};
  });
}

void InterpolateBytes(const char* input, const ResizeTaps* taps, OutputLine output,
                      ByteTerms bytes) {
  const int64_t channels = output.pixel_bytes / kFloatBytes;
  for (int64_t i = 0; i < output.pixels; ++i) {
    const ResizeTaps tap = taps[i];
    for (int64_t at = 0; at < channels; at += kLanes) {
      const int lanes = LanesFor(channels - at);
      const auto steps = [&](int64_t pixel) {
        return ToFloats(
            (WidenFirstBytes(input + (pixel + at), lanes) ^ Splat(bytes.inputs[0].flip)) -
            Splat(bytes.inputs[0].zero_point));
      };
      StoreLanes(output.data + (i * output.pixel_step + at * kFloatBytes),
                 Fma(steps(tap.second), Splat(tap.second_weight),
                     steps(tap.first) * Splat(tap.first_weight)),
                 lanes);
    }
  }
}

void BlendToBytes(const char* first, const char* second, float weight, OutputLine output,
                  ByteTerms bytes) {
  const OutputLine line = Joined(output);
  const Mix mix = {first, second, Splat(1 - weight), Splat(weight)};
  for (int64_t i = 0; i < line.pixels; ++i) {
    for (int64_t at = 0; at < line.pixel_bytes; at += kLanes) {
      const int lanes = LanesFor(line.pixel_bytes - at);
      const int64_t from = (i * line.pixel_bytes + at) * kFloatBytes;
      const Floats steps = (lanes == kLanes ? mix.At(from) : mix.At<true>(from, lanes)) *
                           Splat(bytes.inputs[0].factor);
      const Ints rounded =
          RoundToInts(Min(Splat(bytes.output.max), Max(Splat(bytes.output.min), steps)));
      StoreByteLanes(line.data + (i * line.pixel_step + at),
                     rounded + Splat(bytes.output.zero_point), lanes);
    }
  }
}

}  // namespace

constinit const ResizeKernels kResizeKernels = {Pick,  Interpolate,      Copy,
                                                Blend, InterpolateBytes, BlendToBytes};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
