#include <array>
#include <map>
#include <stdexcept>

#include "padless/compat.h"
#include "tests/conformance/cases.h"

namespace padless::testing {
namespace {

namespace tf = compat::tf;
namespace tflite = compat::tflite;
namespace xla = compat::xla;

int At(const Json& test, const char* key, size_t axis) {
  return test.contains(key) ? test.at(key).at(axis).get<int>() : 1;
}

bool IsSame(const Json& test) {
  if (test.at("padding") != "same" && test.at("padding") != "valid") {
    throw std::runtime_error("this function takes only same or valid padding");
  }
  return test.at("padding") == "same";
}

Result<Json> OutputSizeVerbose(const Json& test) {
  std::array<int, 6> r = {};
  const Status status = tf::Get2dOutputSizeVerbose(
      At(test, "size", 0), At(test, "size", 1), At(test, "kernel", 0), At(test, "kernel", 1),
      At(test, "strides", 0), At(test, "strides", 1), IsSame(test) ? tf::SAME : tf::VALID, r.data(),
      &r[1], &r[2], &r[3], &r[4], &r[5]);
  if (!status.ok()) return status;
  return Json{{"new_height", r[0]}, {"new_width", r[1]}, {"pad_top", r[2]},
              {"pad_bottom", r[3]}, {"pad_left", r[4]},  {"pad_right", r[5]}};
}

Result<Json> BroadcastSize(const Json& test) {
  int start = 0;
  int length = 0;
  const Status status =
      tf::GetBroadcastSize(test.at("index"), At(test, "size", 0), At(test, "kernel", 0),
                           At(test, "strides", 0), test.at("pad_size"), &start, &length);
  if (!status.ok()) return status;
  return Json{{"bindex", start}, {"bsize", length}};
}

Result<Json> MakePadding(const Json& test) {
  const auto pads =
      xla::MakePadding(ListOf(test, "size"), ListOf(test, "kernel"), ListOf(test, "strides"),
                       IsSame(test) ? xla::Padding::kSame : xla::Padding::kValid);
  if (!pads.ok()) return pads.status();
  return Json{{"pads", *pads}};
}

Result<Json> PaddingHeightWidth(const Json& test) {
  int height = 0;
  int width = 0;
  const tflite::TfLitePaddingValues values = tflite::ComputePaddingHeightWidth(
      At(test, "strides", 0), At(test, "strides", 1), At(test, "dilations", 0),
      At(test, "dilations", 1), At(test, "size", 0), At(test, "size", 1), At(test, "kernel", 0),
      At(test, "kernel", 1),
      IsSame(test) ? tflite::kTfLitePaddingSame : tflite::kTfLitePaddingValid, &height, &width);
  return Json{{"out_height", height},
              {"out_width", width},
              {"height", values.height},
              {"width", values.width},
              {"height_offset", values.height_offset},
              {"width_offset", values.width_offset}};
}

Result<Json> Classify(const Json& test) {
  const Result<PaddingMatches> matches =
      ClassifyPadding(ListOf(test, "size"), ListOf(test, "kernel"), WindowOf(test));
  if (!matches.ok()) return matches.status();
  std::vector<std::string> names;
  if (matches->valid) names.emplace_back("valid");
  if (matches->same) names.emplace_back("same");
  if (matches->same_lower) names.emplace_back("same_lower");
  return Json{{"names", names}};
}

const std::map<std::string, Result<Json> (*)(const Json&)>& Functions() {
  static const std::map<std::string, Result<Json> (*)(const Json&)> kFunctions = {
      {"Get2dOutputSizeVerbose", OutputSizeVerbose},
      {"GetBroadcastSize", BroadcastSize},
      {"MakePadding", MakePadding},
      {"ComputePaddingHeightWidth", PaddingHeightWidth},
      {"classify", Classify}};
  return kFunctions;
}

}  // namespace

bool IsPlannerCase(const Json& test) { return Functions().contains(test.at("op")); }

std::string CheckPlannerCase(const Json& test) {
  const Result<Json> result = Functions().at(test.at("op"))(test);
  if (!result.ok() || test.value("error", false)) return CheckRefusal(test, result.status());
  if (*result == test.at("expect")) return "";
  return "got " + result->dump() + ", not " + test.at("expect").dump();
}

}  // namespace padless::testing
