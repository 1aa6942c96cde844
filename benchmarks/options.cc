#include "benchmarks/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <fstream>
#include <iostream>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>

#include "benchmarks/csv_text.h"
#include "benchmarks/sweep.h"
#include "builtin_tables.h"
#include "src/ops/conv/algorithm.h"

namespace padless::bench {
namespace {

// A flag of a single layer, and the table columns that it fills. "3" stands for "3x3".
struct LayerFlag {
  const char* flag;
  const char* help;
  std::vector<std::string> columns;
  std::string value;
};

std::vector<LayerFlag> LayerFlags() {
  return {{"--op", "conv, conv_transpose, max_pool or avg_pool", {"op"}, "conv"},
          {"--batch", "Images", {"batch"}, "1"},
          {"--size", "The input's height and width: 56 or 1080x1920", {"height", "width"}, "56"},
          {"--in-channels", "Input channels", {"in_channels"}, "64"},
          {"--out-channels", "Output channels; by default as many", {"out_channels"}, ""},
          {"--kernel", "3 or 1x7", {"kernel_h", "kernel_w"}, "3"},
          {"--stride", "2 or 2x1", {"stride_h", "stride_w"}, "1"},
          {"--dilation", "2 or 2x1", {"dilation_h", "dilation_w"}, "1"},
          {"--groups", "Groups", {"groups"}, "1"},
          {"--padding", "valid, same, same_lower or top:bottom:left:right", {"padding"}, "same"},
          {"--border", "constant, reflect, symmetric, edge or wrap", {"border"}, "constant"},
          {"--upsample", "Nearest upsampling factor", {"upsample"}, "1"}};
}

// Goes through the table reader, so that flags and files obey the same rules.
LayerTable TableOfFlags(const std::vector<LayerFlag>& flags) {
  std::vector<std::string> header = {"network"};
  std::vector<std::string> row = {"layer"};
  for (const LayerFlag& flag : flags) {
    header.insert(header.end(), flag.columns.begin(), flag.columns.end());
    const size_t x = flag.columns.size() == 2 ? flag.value.find('x') : std::string::npos;
    row.push_back(flag.value.empty() && flag.columns[0] == "out_channels"
                      ? row.back()
                      : flag.value.substr(0, x));
    if (flag.columns.size() == 2)
      row.push_back(flag.value.substr(x == std::string::npos ? 0 : x + 1));
  }
  return ParseLayerTable(CsvLine(header) + CsvLine(row), "the layer flags");
}

LayerTable TableOfFile(const std::string& path) {
  std::ostringstream text;
  if (!(text << std::ifstream(path, std::ios::binary).rdbuf())) {
    throw std::runtime_error(path + ": the file is empty or cannot be read");
  }
  return ParseLayerTable(text.str(), path);
}

LayerTable BuiltInTable(bool with_image_to_image) {
  LayerTable table = ParseLayerTable(kNetworksCsv, "networks.csv");
  if (with_image_to_image) {
    const LayerTable more = ParseLayerTable(kImageToImageCsv, "image_to_image.csv");
    table.layers.insert(table.layers.end(), more.layers.begin(), more.layers.end());
  }
  return table;
}

// Each argument is a network's name or, failing that, a list of names with commas between them.
void KeepNetworks(const std::vector<std::string>& arguments, LayerTable& table) {
  std::set<std::string> known;
  for (const Layer& layer : table.layers) known.insert(layer.network);
  std::set<std::string> wanted;
  for (const std::string& argument : arguments) {
    const bool is_list = !known.contains(argument) && argument.find(',') != std::string::npos;
    for (const std::string& name :
         is_list ? CLI::detail::split(argument, ',') : std::vector{argument}) {
      if (is_list && name.empty()) continue;
      if (!known.contains(name)) {
        throw std::runtime_error("there is no network named " + name + "; the table has \"" +
                                 CLI::detail::join(known, "\", \"") + "\"");
      }
      wanted.insert(name);
    }
  }
  std::erase_if(table.layers, [&](const Layer& layer) { return !wanted.contains(layer.network); });
}

// Those that ConvOptions::algorithm can ask for.
std::map<std::string, ConvAlgorithm> AlgorithmsByName() {
  std::map<std::string, ConvAlgorithm> by_name = {{"auto", ConvAlgorithm::kAuto}};
  std::set<ConvAlgorithm> named;
  for (const internal::Algorithm* algorithm : internal::Algorithms()) {
    if (named.insert(algorithm->option).second) by_name[algorithm->name] = algorithm->option;
  }
  return by_name;
}

}  // namespace

std::optional<Options> ParseOptions(int argc, char** argv) {
  const std::map<std::string, ConvAlgorithm> algorithms = AlgorithmsByName();
  const std::map<std::string, Activation> activations = {{"relu", Activation::Relu()},
                                                         {"silu", Activation::Silu()},
                                                         {"gelu", Activation::Gelu()},
                                                         {"hardswish", Activation::HardSwish()}};
  Options options;
  NamedActivation& activation = options.settings.activation;
  std::string path;
  std::vector<std::string> networks;
  std::string type = "float";
  std::string precision = "f32";
  std::string rounding = "fp32";
  std::string algorithm = "auto";
  bool no_hint = false;
  uint64_t seed = 1;

  CLI::App app("Checks and times convolution and pooling layers; by default those of networks.csv.",
               "padless_bench");
  app.footer(
      "PADLESS_ISA caps the instruction set of padless and of oneDNN alike.\n"
      "PADLESS_EXTENSIONS=amx,avx512_bf16 lets padless use those units on any CPU that has them.\n"
      "ONEDNN_MAX_CPU_ISA gives oneDNN a cap of its own; ALL lets it use AMX.\n"
      "Google Benchmark's own flags, such as --benchmark_filter=REGEX, work too.");
  app.allow_extras();
  CLI::Option* const file =
      app.add_option("--layers", path, "A CSV table of layers, in place of the built-in ones")
          ->type_name("FILE");
  CLI::Option* const sweep =
      app.add_option(
             "--sweep", options.sweep,
             "So many random layers; with --compare, the slowest are timed twice and listed")
          ->check(CLI::Range(1, 100000))
          ->excludes(file);
  app.add_option("--seed", seed, "Chooses the sweep's layers")->capture_default_str()->needs(sweep);
  app.add_option("--network", networks,
                 "Only these networks: a,b. A name that has a comma needs a --network of its own")
      ->type_name("NAME");
  app.add_option("--threads", options.settings.threads, "Threads, for the peer too")
      ->check(CLI::Range(1, 256))
      ->capture_default_str();
  app.add_option("--type", type, "Element type")
      ->check(CLI::IsMember({"float", "float32", "int8"}));
  app.add_option("--precision", precision, "bf16 allows bfloat16 products, to oneDNN too")
      ->check(CLI::IsMember({"f32", "bf16"}))
      ->capture_default_str();
  app.add_option("--rounding", rounding, "How 8-bit convolutions round")
      ->check(CLI::IsMember({"fp32", "tflite_double"}))
      ->capture_default_str();
  app.add_option("--activation", activation.name, "What follows each convolution, fused")
      ->check(CLI::IsMember(activations))
      ->capture_default_str();
  app.add_option("--zeros", options.settings.zeros,
                 "Make P percent of the inputs zero, as a ReLU would")
      ->type_name("P")
      ->check(CLI::Range(0, 100));
  app.add_option("--compare", options.peer,
                 "Time a peer in turns: a library, or padless with one thing changed")
      ->check(CLI::IsMember({"onednn", "eigen", "one-thread", "direct", "no-hint", "float",
                             "zero-border", "padded-copy"}));
  app.add_option("--csv", options.csv_path, "Also write the layers and their times here")
      ->type_name("OUT");
  app.add_flag("--explain", options.explain, "Print each layer's pads, runs and kernel, untimed");
  app.add_flag("--in-order", options.in_order,
               "Run each network's layers in order, so that weights come from memory")
      ->excludes(sweep);
  app.add_flag("--graph", options.graph,
               "Time each network as a graph, beside its layers; by default those of blocks.csv")
      ->excludes("--compare", "--csv", "--in-order", "--sweep");
  app.add_option("--algorithm", algorithm, "Force this on the layers that can take it")
      ->check(CLI::IsMember(algorithms));
  app.add_flag("--no-hint", no_hint, "Make operators without hints of size and batch");
  app.add_option("--rounds", options.rounds, "Turns that each side gets")
      ->check(CLI::Range(1, 100000))
      ->capture_default_str();
  std::vector<LayerFlag> flags = LayerFlags();
  for (LayerFlag& flag : flags) {
    app.add_option(flag.flag, flag.value, flag.help)
        ->capture_default_str()
        ->group("One layer, without a file")
        ->excludes(file, sweep);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help();
    return std::nullopt;
  }
  options.benchmark_flags = app.remaining();
  activation.value = activations.at(activation.name);
  if (type == "int8" && activation.value.kind != ActivationKind::kClamp) {
    throw std::runtime_error("--activation " + activation.name +
                             " needs --type float; an 8-bit convolution can only clamp");
  }
  if (type == "int8" && precision == "bf16") {
    throw std::runtime_error("--precision bf16 needs --type float");
  }

  if (std::any_of(flags.begin(), flags.end(),
                  [&](const LayerFlag& flag) { return app.count(flag.flag) > 0; })) {
    options.table = TableOfFlags(flags);
  } else if (options.sweep > 0) {
    options.table = RandomLayers(options.sweep, seed);
  } else if (options.graph && file->count() == 0) {
    options.table = ParseLayerTable(kBlocksCsv, "blocks.csv");
  } else {
    options.table = file->count() > 0 ? TableOfFile(path) : BuiltInTable(!networks.empty());
  }
  if (!networks.empty()) KeepNetworks(networks, options.table);

  const Result<Isa> isa = SelectIsa();
  if (!isa.ok()) throw std::runtime_error(isa.status().message());
  options.settings.isa = *isa;
  options.settings.kind = type == "int8" ? ElementKind::kInt8 : ElementKind::kFloat;
  options.settings.precision = precision == "bf16" ? Precision::kBfloat16 : Precision::kFloat32;
  options.settings.rounding = rounding == "fp32" ? Rounding::kFp32 : Rounding::kTfliteDouble;
  options.settings.algorithm = algorithms.at(algorithm);
  options.settings.size_hint = !no_hint;
  return options;
}

}  // namespace padless::bench
