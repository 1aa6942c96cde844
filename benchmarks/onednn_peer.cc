// oneDNN at its best: weights reordered beforehand, the activation fused, tensors already in the
// layout that it wants, and both NHWC and the blocked layout on offer. What it cannot fuse, a
// border or an upsampling, is one threaded copy. For 8 bits it gets the same problem as uint8
// without zero points.
#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <oneapi/dnnl/dnnl.hpp>
#include <stdexcept>
#include <unordered_map>

#include "benchmarks/contender.h"
#include "tests/support/padded_copy.h"

namespace padless::bench {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;
using Type = memory::data_type;

struct Layout {
  Tag input;
  Tag output;
  int64_t input_block;  // Channels that lie together in the input.
};

// For those that --activation offers, whose only clamp is ReLU.
dnnl::post_ops PostOpsFor(const Activation& activation) {
  dnnl::post_ops ops;
  switch (activation.kind) {
    case ActivationKind::kClamp:
      ops.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
      return ops;
    case ActivationKind::kSilu:
      ops.append_eltwise(dnnl::algorithm::eltwise_swish, 1, 0);
      return ops;
    case ActivationKind::kGelu:
      ops.append_eltwise(dnnl::algorithm::eltwise_gelu_erf, 0, 0);
      return ops;
    case ActivationKind::kHardSwish:
      ops.append_eltwise(dnnl::algorithm::eltwise_hardswish, 1.0F / 6, 0.5F);
      return ops;
    default:
      throw std::runtime_error("the oneDNN peer has no post-op for this activation");
  }
}

class OneDnnLayer {
 public:
  // Throws dnnl::error if oneDNN cannot run the layer in this layout.
  OneDnnLayer(const Layer& layer, const testing::Problem& problem, const Plan& plan, Layout layout)
      : layer_(layer),
        bytes_(plan.output_type() != DataType::kFloat32),
        output_shape_(plan.output_shape()) {
    const Type type = bytes_ ? Type::u8 : Type::f32;
    const auto describe = [&](const Shape& s, Tag tag) {
      return memory::desc({s[0], s[3], s[1], s[2]}, type, tag);
    };
    source_ = Import(problem.input, describe(problem.input.shape, Tag::nhwc),
                     describe(problem.input.shape, layout.input), bytes_ ? 128 : 0);
    arguments_[DNNL_ARG_SRC] = source_;
    arguments_[DNNL_ARG_DST] = memory(describe(output_shape_, layout.output), engine_);

    // A zero border is left to oneDNN even where an upsampled copy is made.
    const bool copies_border = layer.border != Border::kConstant;
    for (int i = 0; i < 2; ++i) {
      const Pads pads = plan.pads()[i];
      lo_.push_back(copies_border ? 0 : pads.lo);
      hi_.push_back(copies_border ? 0 : pads.hi);
      testing::Line samples = testing::Iota(0, layer.size[i] * layer.upsample);
      for (int64_t& sample : samples) sample /= layer.upsample;
      lines_[i] = testing::Extend(samples, copies_border ? pads : Pads{}, layer.border);
    }
    if (copies_border || layer.upsample > 1) {
      const Shape shape = {layer.batch, std::ssize(lines_[0]), std::ssize(lines_[1]),
                           layer.in_channels};
      copy_ = arguments_[DNNL_ARG_SRC] = memory(describe(shape, layout.input), engine_);
      pixel_bytes_ = layout.input_block * (bytes_ ? 1 : 4);
      extra_bytes_ = static_cast<int64_t>(copy_.get_desc().get_size());
    }

    attributes_.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    if (problem.IsConv() && problem.conv.precision == Precision::kBfloat16) {
      attributes_.set_fpmath_mode(dnnl::fpmath_mode::bf16);
    }
    const dnnl::primitive_desc descriptor = layer.IsPool() ? DescribePool() : DescribeConv(problem);
    is_reference_ = std::string(descriptor.impl_info_str()).find("ref") != std::string::npos;
    primitive_ = dnnl::primitive(descriptor);
    arguments_[DNNL_ARG_SCRATCHPAD] = memory(descriptor.scratchpad_desc(), engine_);
    extra_bytes_ += static_cast<int64_t>(descriptor.scratchpad_desc().get_size());
    // The C++ wrapper would build this list on every call.
    for (const auto& [kind, tensor] : arguments_) argument_list_.push_back({kind, tensor.get()});
  }

  bool is_reference() const { return is_reference_; }
  int64_t extra_bytes() const { return extra_bytes_; }

  void Run() {
    if (copy_) CopyWithBorder();
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(primitive_.get(), stream_.get(),
                               static_cast<int>(argument_list_.size()), argument_list_.data()),
        "oneDNN could not run the layer");
  }

  testing::Array Output() {
    memory output = arguments_[DNNL_ARG_DST];
    memory plain({output.get_desc().get_dims(), Type::f32, Tag::nhwc}, engine_);
    dnnl::reorder(output, plain).execute(stream_, output, plain);
    testing::Array array(output_shape_);
    std::copy_n(static_cast<const float*>(plain.get_data_handle()), array.values.size(),
                array.values.begin());
    return array;
  }

 private:
  // `plain` says how the array's values are laid out.
  memory Import(const testing::Array& array, const memory::desc& plain, const memory::desc& wanted,
                double offset = 0) {
    memory from({plain.get_dims(), Type::f32, plain.get_strides()}, engine_);
    std::transform(array.values.begin(), array.values.end(),
                   static_cast<float*>(from.get_data_handle()),
                   [offset](double x) { return static_cast<float>(x + offset); });
    memory to(wanted, engine_);
    dnnl::reorder(from, to).execute(stream_, from, to);
    return to;
  }

  memory::dims Strides() const { return {layer_.stride[0], layer_.stride[1]}; }
  memory::dims Gaps() const { return {layer_.dilation[0] - 1, layer_.dilation[1] - 1}; }

  dnnl::primitive_desc DescribePool() {
    return dnnl::pooling_forward::primitive_desc(
        engine_, dnnl::prop_kind::forward_inference,
        layer_.op == LayerOp::kMaxPool ? dnnl::algorithm::pooling_max
                                       : dnnl::algorithm::pooling_avg_exclude_padding,
        arguments_[DNNL_ARG_SRC].get_desc(), arguments_[DNNL_ARG_DST].get_desc(), Strides(),
        {layer_.kernel[0], layer_.kernel[1]}, Gaps(), lo_, hi_, attributes_);
  }

  dnnl::primitive_desc DescribeConv(const testing::Problem& problem) {
    const bool grouped = layer_.groups > 1;
    memory::dims sizes = {layer_.out_channels / layer_.groups, layer_.in_channels / layer_.groups,
                          layer_.kernel[0], layer_.kernel[1]};
    if (grouped) sizes.insert(sizes.begin(), layer_.groups);
    const memory::desc bias({layer_.out_channels}, Type::f32, Tag::a);
    arguments_[DNNL_ARG_BIAS] = Import(problem.bias, bias, bias);
    if (bytes_) {  // The conversion to uint8 is the ReLU.
      attributes_.set_scales_mask(DNNL_ARG_WEIGHTS, grouped ? 3 : 1);
      const testing::Array scales(problem.bias.shape, problem.conv.quantization->weight_scales[0]);
      arguments_[DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS] = Import(scales, bias, bias);
    } else {
      attributes_.set_post_ops(PostOpsFor(problem.conv.activation));
    }

    const auto describe = [&]<class Primitive>(const Primitive&,
                                               dnnl::algorithm algorithm) -> dnnl::primitive_desc {
      return typename Primitive::primitive_desc(
          engine_, dnnl::prop_kind::forward_inference, algorithm,
          arguments_[DNNL_ARG_SRC].get_desc(), {sizes, bytes_ ? Type::s8 : Type::f32, Tag::any},
          bias, arguments_[DNNL_ARG_DST].get_desc(), Strides(), Gaps(), lo_, hi_, attributes_);
    };
    dnnl::primitive_desc descriptor =
        layer_.op == LayerOp::kConv
            ? describe(dnnl::convolution_forward(), dnnl::algorithm::convolution_auto)
            : describe(dnnl::deconvolution_forward(), dnnl::algorithm::deconvolution_direct);
    arguments_[DNNL_ARG_WEIGHTS] =
        Import(problem.weights, {sizes, Type::f32, grouped ? Tag::gohwi : Tag::ohwi},
               descriptor.weights_desc());
    return descriptor;
  }

  // Every layout here is a stack of planes of pixels. Consecutive pixels go in one memcpy.
  void CopyWithBorder() {
    const testing::Line& rows = lines_[0];
    const testing::Line& columns = lines_[1];
    const int64_t row_bytes = std::ssize(columns) * pixel_bytes_;
    const int64_t total_rows = static_cast<int64_t>(copy_.get_desc().get_size()) / row_bytes;
    const auto* const from = static_cast<const char*>(source_.get_data_handle());
    auto* const to = static_cast<char*>(copy_.get_data_handle());
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < total_rows; ++row) {
      const int64_t source_row =
          row / std::ssize(rows) * layer_.size[0] + rows[row % std::ssize(rows)];
      for (int64_t begin = 0, end = 1; begin < std::ssize(columns); begin = end++) {
        while (end < std::ssize(columns) && columns[end] == columns[end - 1] + 1) ++end;
        std::memcpy(to + row * row_bytes + begin * pixel_bytes_,
                    from + (source_row * layer_.size[1] + columns[begin]) * pixel_bytes_,
                    (end - begin) * pixel_bytes_);
      }
    }
  }

  Layer layer_;
  bool bytes_;
  Shape output_shape_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::primitive_attr attributes_;
  dnnl::primitive primitive_;
  std::unordered_map<int, memory> arguments_;
  std::vector<dnnl_exec_arg_t> argument_list_;
  memory::dims lo_;
  memory::dims hi_;
  memory source_;
  memory copy_;  // The padded or upsampled input, if one is needed.
  std::array<testing::Line, 2> lines_;
  int64_t pixel_bytes_ = 0;
  int64_t extra_bytes_ = 0;
  bool is_reference_ = false;
};

std::vector<Layout> Layouts(const Layer& layer, bool wide) {
  const Tag blocked = wide ? Tag::nChw16c : Tag::nChw8c;
  std::vector<Layout> layouts = {{Tag::nhwc, Tag::nhwc, layer.in_channels}};
  // A network's first layer takes a planar image.
  if (!layer.IsPool() && layer.in_channels <= 3) layouts.push_back({Tag::nchw, blocked, 1});
  layouts.push_back({blocked, blocked, wide ? 16 : 8});
  return layouts;
}

void MatchIsa(Isa isa) {
  if (isa == Isa::kSse2) dnnl::set_max_cpu_isa(dnnl::cpu_isa::sse41);  // Its lowest.
  if (isa == Isa::kAvx2) dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx2);
  if (isa == Isa::kAvxVnni) dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx2_vnni);
  if (isa == Isa::kAvx512) dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx512_core);
  if (isa == Isa::kAvx512Vnni) dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx512_core_vnni);
}

}  // namespace

Peer OneDnnPeer(const Settings& settings) {
  const char* const own_cap = std::getenv("ONEDNN_MAX_CPU_ISA");
  if (own_cap == nullptr) MatchIsa(settings.isa);
  omp_set_num_threads(settings.threads);
  const bool wide = settings.isa == Isa::kAvx512 || settings.isa == Isa::kAvx512Vnni;
  const dnnl::version_t& version = *dnnl::version();
  const auto make = [=](const Layer& layer, const testing::Problem& problem, const Plan& plan) {
    std::vector<Contender> optimized;
    std::vector<Contender> references;
    for (const Layout& layout : Layouts(layer, wide)) {
      try {
        const auto peer = std::make_shared<OneDnnLayer>(layer, problem, plan, layout);
        Contender contender = {[peer] { peer->Run(); }, nullptr, peer->extra_bytes()};
        // Its 8-bit sums may saturate.
        if (settings.kind == ElementKind::kFloat)
          contender.output = [peer] { return peer->Output(); };
        (peer->is_reference() ? references : optimized).push_back(contender);
      } catch (const dnnl::error& error) {
        if (error.status != dnnl_unimplemented && error.status != dnnl_invalid_arguments) throw;
      }
    }
    // Its reference code is a hundred times slower, so it is timed only for want of anything else.
    references.resize(std::min<size_t>(references.size(), 1));
    return optimized.empty() ? references : optimized;
  };
  return {"oneDNN " + std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
              std::to_string(version.patch) +
              (own_cap != nullptr ? std::string(" up to ") + own_cap : ""),
          make};
}

}  // namespace padless::bench
