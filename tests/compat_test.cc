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

}  // namespace
}  // namespace padless::testing
