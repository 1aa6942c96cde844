// What tests/vectors/plan.jsonl leaves out of compat.h: the thin variants, and bad arguments.
#include "padless/compat.h"

#include <climits>

#include "tests/harness.h"

namespace padless::testing {
namespace {

namespace tf = compat::tf;
namespace tflite = compat::tflite;
namespace xla = compat::xla;

TEST(Compat, Get2dOutputSizeGivesTheLeadingPads) {
  std::array<int, 4> r = {};
  ASSERT_TRUE(IsOk(tf::Get2dOutputSize(8, 9, 3, 6, 2, 1, tf::SAME, r.data(), &r[1], &r[2], &r[3])));
  EXPECT_EQ(r, (std::array{4, 9, 0, 2}));
}

TEST(Compat, TensorFlowRefusesAndWritesNothing) {
  int out = -7;
  const auto call = [&](int size, int stride, tf::Padding padding, int* last) {
    return tf::Get2dOutputSize(8, size, 3, 3, 1, stride, padding, &out, &out, &out, last);
  };
  EXPECT_TRUE(Refuses(call(8, 0, tf::SAME, &out), "stride is 0"));
  EXPECT_TRUE(Refuses(call(8, 4, tf::SAME, &out), "col_stride is 4"));
  EXPECT_TRUE(Refuses(call(-1, 1, tf::SAME, &out), "input size is -1"));
  EXPECT_TRUE(Refuses(call(8, 1, static_cast<tf::Padding>(9), &out), "padding is 9"));
  EXPECT_TRUE(Refuses(call(8, 1, tf::SAME, nullptr), "null"));
  EXPECT_TRUE(Refuses(tf::GetBroadcastSize(INT_MAX, 8, 3, 3, 0, &out, &out), "index"));
  EXPECT_TRUE(Refuses(tf::GetBroadcastSize(0, 8, 3, 0, 0, &out, &out), "stride is 0"));
  EXPECT_EQ(out, -7);
}

TEST(Compat, GetBroadcastSizeClipsBothEnds) {
  int start = -1;
  int length = -1;
  ASSERT_TRUE(IsOk(tf::GetBroadcastSize(0, 4, 5, 1, 2, &start, &length)));
  EXPECT_EQ(std::pair(start, length), std::pair(0, 3));
  ASSERT_TRUE(IsOk(tf::GetBroadcastSize(2, 4, 2, 2, 0, &start, &length)));
  EXPECT_EQ(std::pair(start, length), std::pair(4, 0));
}

TEST(Compat, XlaReturnsErrors) {
  EXPECT_TRUE(IsOk(xla::ValidatePaddingValues({4, 4}, {3, 3}, {1, 1})));
  EXPECT_TRUE(Refuses(xla::ValidatePaddingValues({4, 4}, {3}, {1, 1}), "2, 1 and 2 entries"));
  EXPECT_TRUE(
      Refuses(xla::MakePadding({4}, {3}, {0}, xla::Padding::kSame).status(), "stride is 0"));
}

TEST(Compat, TfliteTruncatesAndFallsBackToZero) {
  EXPECT_EQ(tflite::ComputeOutSize(tflite::kTfLitePaddingSame, 9, 3, 2), 5);
  EXPECT_EQ(tflite::ComputeOutSize(tflite::kTfLitePaddingValid, 1, 4, 2), 0);
  EXPECT_EQ(tflite::ComputeOutSize(tflite::kTfLitePaddingValid, 1, 4, 2, 2), -2);
  EXPECT_EQ(tflite::ComputeOutSize(tflite::kTfLitePaddingUnknown, 9, 3, 1), 0);
  EXPECT_EQ(tflite::ComputeOutSize(tflite::kTfLitePaddingSame, 9, 3, 0), 0);
  EXPECT_EQ(tflite::ComputeOutSize(tflite::kTfLitePaddingValid, 9, INT_MAX, 1, INT_MAX), 0);
  EXPECT_EQ(tflite::ComputePadding(1, 2, 8, 4, 8), 3);
  EXPECT_EQ(tflite::ComputePadding(INT_MAX, INT_MAX, 0, INT_MAX, INT_MAX), 0);
  int offset = 0;
  EXPECT_EQ(tflite::ComputePaddingWithOffset(1, 1, 8, 4, 8, &offset), 1);
  EXPECT_EQ(offset, 1);
}

// A caller's own types, numbered as the frameworks number them.
// NOLINTBEGIN(readability-identifier-naming)
namespace own {
enum TfLitePadding { kTfLitePaddingUnknown = 0, kTfLitePaddingSame, kTfLitePaddingValid };
struct TfLitePaddingValues {
  int width;
  int height;
  int width_offset;
  int height_offset;
};
enum TfPadding { VALID = 1, SAME = 2, EXPLICIT = 3 };
enum class XlaPadding { kSame, kValid };
}  // namespace own
// NOLINTEND(readability-identifier-naming)

// These three follow the porting table of docs/padding.md.
TEST(Compat, TakesTflitesOwnTypesThroughACast) {
  const auto call = [](own::TfLitePadding padding) {
    int height = -1;
    int width = -1;
    const auto pads = tflite::ComputePaddingHeightWidth(
        2, 2, 1, 1, 8, 9, 3, 5, static_cast<tflite::TfLitePadding>(padding), &height, &width);
    const own::TfLitePaddingValues values = {pads.width, pads.height, pads.width_offset,
                                             pads.height_offset};
    return std::array{
        height, width, values.height, values.height_offset, values.width, values.width_offset};
  };
  EXPECT_EQ(call(own::kTfLitePaddingSame), (std::array{4, 5, 0, 1, 2, 0}));
  EXPECT_EQ(call(own::kTfLitePaddingValid), (std::array{3, 3, 0, 0, 0, 0}));
  EXPECT_EQ(call(own::kTfLitePaddingUnknown)[0], 0);
}

TEST(Compat, TakesTensorFlowsOwnEnumThroughACast) {
  int size = 0;
  int pad = 0;
  const auto call = [&](own::TfPadding padding) {
    return tf::Get2dOutputSize(8, 8, 3, 3, 1, 1, static_cast<tf::Padding>(padding), &size, &size,
                               &pad, &pad);
  };
  ASSERT_TRUE(IsOk(call(own::SAME)));
  EXPECT_EQ(std::pair(size, pad), std::pair(8, 1));
  ASSERT_TRUE(IsOk(call(own::VALID)));
  EXPECT_EQ(std::pair(size, pad), std::pair(6, 0));
  EXPECT_TRUE(Refuses(call(own::EXPLICIT), "padding is 3"));
}

TEST(Compat, TakesXlasOwnEnumThroughACast) {
  using Pairs = std::vector<std::pair<int64_t, int64_t>>;
  const auto call = [](own::XlaPadding padding) {
    const auto result = xla::MakePadding({8}, {4}, {1}, static_cast<xla::Padding>(padding));
    return result.ok() ? *result : Pairs();
  };
  EXPECT_EQ(call(own::XlaPadding::kSame), (Pairs{{1, 2}}));
  EXPECT_EQ(call(own::XlaPadding::kValid), (Pairs{{0, 0}}));
}

}  // namespace
}  // namespace padless::testing
