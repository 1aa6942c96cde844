// Choosing partitions, on models of no particular engine.
#include "src/graph/partition/partition.h"

#include "tests/harness.h"

namespace padless::testing {
namespace {

using internal::HostNode;
using Groups = std::vector<std::vector<size_t>>;

// Node i makes value i + 1. Value 0 is the model's input, and the last is its output.
class Partitions : public ::testing::Test {
 protected:
  HostNode& Add(std::vector<size_t> reads, const char* obstacle = "") {
    model_.values.back().is_model_output = false;
    model_.values.push_back(
        {.producer = model_.nodes.size(), .elements = 100, .is_model_output = true});
    return model_.nodes.emplace_back(HostNode{obstacle, std::move(reads)});
  }

  Groups Chosen(const std::optional<internal::HostCosts>& costs = {}) const {
    internal::HostGraph model = model_;
    Groups groups;
    for (const auto& partition : ChoosePartitions(model, costs)) groups.push_back(partition.nodes);
    return groups;
  }

  internal::HostGraph model_ = {{}, {{.elements = 100}}};  // NOLINT(readability-identifier-naming)
};

TEST_F(Partitions, APathThroughTheHostSplitsAGroup) {
  Add({0});
  Add({1});
  Add({2}, "foreign");
  Add({2, 3});
  EXPECT_EQ(Chosen(), (Groups{{0, 1}, {3}}));
}

TEST_F(Partitions, QuantizersStayWithAnOperatorThatIsLeft) {
  Add({0});
  Add({1}).role = HostNode::Role::kDequantizes;
  Add({2}, "foreign");
  Add({3}).role = HostNode::Role::kQuantizes;
  Add({4});
  EXPECT_EQ(Chosen(), (Groups{{0}, {4}}));
}

TEST_F(Partitions, AnEdgeMovesBackToAValueThatFitsFloat16) {
  Add({0}).range = HostNode::Range::kWithinFloat16;
  Add({1});
  Add({2}, "foreign");
  EXPECT_EQ(Chosen(), (Groups{{0, 1}}));
  for (internal::HostValue& value : model_.values) value.is_float16 = true;
  EXPECT_EQ(Chosen(), Groups{{0}});
}

TEST_F(Partitions, AValueThatStaysInsideTakesItsProducerAlong) {
  Add({0});
  Add({1}, "foreign");
  model_.values[1].stays_inside = true;
  EXPECT_EQ(Chosen(), Groups{});
}

TEST_F(Partitions, TheHostsCostsDecide) {
  Add({0}).conv = {.multiplies = 1000, .weights = {8, 8, 3, 3}};
  internal::HostCosts costs = {};
  costs.convolution.winograd = 0.21;  // The edges cost 200.
  EXPECT_EQ(Chosen(costs), Groups{{0}});
  costs.partition = 20;
  EXPECT_EQ(Chosen(costs), Groups{});
  model_.nodes[0].host_may_lack_it = true;
  EXPECT_EQ(Chosen(costs), Groups{{0}});
}

TEST_F(Partitions, OnlyAHostThatFusesNothingLosesPlainArithmetic) {
  Add({0}).fusable_elements = 300;
  internal::HostCosts costs = {};
  costs.fusable_element = 1;
  EXPECT_EQ(Chosen(costs), Groups{});
  costs.fuses = false;
  EXPECT_EQ(Chosen(costs), Groups{{0}});
}

TEST_F(Partitions, ASlowKernelOfTheHostPaysByItself) {
  const internal::HostCosts costs = {};
  Add({0}).slow_elements = 199;  // The edges cost 200.
  EXPECT_EQ(Chosen(costs), Groups{});
  model_.nodes[0].slow_elements = 201;
  EXPECT_EQ(Chosen(costs), Groups{{0}});
}

TEST_F(Partitions, WeightsAreUnpackedByTheHostOnlyForItsOwnNodes) {
  for (int i = 0; i < 3; ++i) Add({}, "constant").role = HostNode::Role::kUnpacksWeights;
  model_.nodes[1].unpackers = {0};
  Add({0}).unpackers = {1, 2};
  Add({4}, "foreign").unpackers = {2};
  ChoosePartitions(model_, {});
  EXPECT_EQ(NodesToTake(model_), (std::vector<size_t>{0, 1, 3}));
}

TEST(ProducersFirst, KeepsTheOrderWhereItCan) {
  EXPECT_EQ(internal::ProducersFirst({{}, {3}, {0}, {}}), (std::vector<size_t>{1, 2, 0, 3}));
}

}  // namespace
}  // namespace padless::testing
