// The table of convolution algorithms. One is chosen once, when an operator is made.
#ifndef PADLESS_SRC_OPS_CONV_ALGORITHM_H_
#define PADLESS_SRC_OPS_CONV_ALGORITHM_H_

#include <span>
#include <vector>

#include "padless/conv.h"
#include "src/ops/conv/spec.h"
#include "src/ops/operator_impl.h"

namespace padless::internal {

// The images that an algorithm is chosen for.
struct Workload {
  void AddAxis(const AxisPlan& plan, int64_t kernel);

  double images;
  double taps = images;                 // Those that meet data, over all outputs.
  double share_of_kernel = 1;           // The taps that meet data for any output, over all taps.
  std::vector<AxisGeometry> axes = {};  // The spatial ones.
};

// As many and as large as the problem's hints say.
Result<Workload> WorkloadOf(const ConvProblem& problem);

struct Algorithm {
  const char* name;  // For Plan::algorithm.
  // The value of ConvOptions::algorithm that allows it; kAuto allows all.
  ConvAlgorithm option;
  // For a caller whose option allows nothing that supports the problem.
  const char* refusal = "";

  bool (*supports)(const ConvProblem& problem);
  // In cycles; infinite if it runs only on request. It must not depend on the cache sizes, since
  // the choice changes a result's bits.
  double (*cost)(const ConvProblem& problem, const Workload& workload);
  MadeOperator (*make)(ConvProblem&& problem);
};

// Each is defined in its family's folder.
extern const Algorithm kDirectAlgorithm;
extern const Algorithm kMergedAlgorithm;
extern const Algorithm kPhasesAlgorithm;
extern const Algorithm kPrunedAlgorithm;
extern const Algorithm kAmxAlgorithm;
extern const Algorithm kBfloatAlgorithm;
extern const Algorithm kSlidingAlgorithm;
extern const Algorithm kWinogradAlgorithm;

// Of those that share an option, the first bears its name.
std::span<const Algorithm* const> Algorithms();

Status CheckAlgorithm(ConvAlgorithm option);

// The cheapest that the problem allows, for its hints; of equals, the first.
Result<const Algorithm*> ChooseAlgorithm(const ConvProblem& problem);

// What costs are made of: the cycles for so many vector multiplies, with weights from memory.
double CyclesToMultiply(CpuFamily family, double multiplies, double weight_bytes);
// The same in the direct tile, whose panes come back to the weights.
double CyclesToMultiplyByPanes(CpuFamily family, double multiplies, double weight_bytes);
// The share of an array that a typical L2, of 1 MB, does not keep.
double Uncached(double bytes);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_ALGORITHM_H_
