// MoE and QMoE. Each expert multiplies the tokens that are routed to it by its own packed weights.
#include "backends/reference/extensions/experts.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/gemm/packed_weights.h"
#include "core/convert.h"

namespace sardonyx::onednn {
namespace {

using ops::ExpertLayer;
using ops::MoE;

struct LayerSizes {
  int64_t experts, inputs, outputs;
};

/// The microkernel's blocks are powers of two, so a row with one scale is cut into several.
int64_t block_size_of(const Planner& planner, const Node& node, const ExpertLayer& layer,
                      const LayerSizes& sizes) {
  const bool has_blocks =
      element_count(planner.shape(node.input(layer.scales))) > sizes.experts * sizes.outputs;
  return has_blocks ? node.op->as<MoE>().block_size
                    : int64_t{1} << std::countr_zero(static_cast<uint64_t>(sizes.inputs));
}

bool can_pack(Planner& planner, const Node& node, const ExpertLayer& layer, const LayerSizes& sizes) {
  const auto is_weight = [&](int input) { return planner.graph().is_weight(node.input(input)); };
  if (node.input(layer.weights) == kAbsent) return true;
  if (!is_weight(layer.weights)) return false;
  if (layer.bits == 0) return true;
  if (layer.fp4_global_scale || 8 % layer.bits != 0 || !is_weight(layer.scales) ||
      !planner.is_float(node.input(layer.scales)) ||
      (node.input(layer.zero_points) != kAbsent && !is_weight(layer.zero_points)))
    return false;
  const int64_t block_size = block_size_of(planner, node, layer, sizes);
  return block_size >= 16 && std::has_single_bit(static_cast<uint64_t>(block_size)) &&
         sizes.inputs % block_size == 0 &&
         planner.weights().is_finite(planner.graph()[node.input(layer.scales)].constant);
}

/// For each expert, panels of `parameter(stored, expert, row, the row's stored block)`.
const float* pack_parameters(Planner& planner, ValueId value, const LayerSizes& sizes, const Panels& panels,
                             int bits, bool has_blocks,
                             FunctionRef<double(const Tensor&, int64_t, int64_t, int64_t)> parameter) {
  const auto pack = [&](const Tensor& stored, float* to) {
    for (int64_t expert = 0; expert < sizes.experts; ++expert) {
      pack_elements<simd::Float32Gemm>(panels, to + expert * panels.size(), [&](int64_t block, int64_t row) {
        return static_cast<float>(parameter(stored, expert, row, has_blocks ? block : 0));
      });
    }
  };
  return planner.weights().packed<float>(
      planner.graph()[value].constant,
      fmt::format("{} by {} for each expert of {} bits", panels.k, panels.n, bits),
      sizes.experts * panels.size(), pack);
}

std::vector<Weights> pack_layer(Planner& planner, const Node& node, const ExpertLayer& layer,
                                const LayerSizes& sizes) {
  const ValueId weights = node.input(layer.weights);
  if (weights == kAbsent) return {};
  if (layer.bits == 0) return packed_matrices(planner, weights, {sizes.inputs, sizes.outputs, true});

  const int64_t block_size = block_size_of(planner, node, layer, sizes);
  const int64_t stored_blocks =
      element_count(planner.shape(node.input(layer.scales))) / (sizes.experts * sizes.outputs);
  const Panels panels(sizes.inputs, sizes.outputs), of_words(sizes.inputs * layer.bits / 32, sizes.outputs),
      of_blocks(sizes.inputs / block_size, sizes.outputs);
  const auto* words = reinterpret_cast<const std::uint32_t*>(
      packed_words(planner, weights, {of_words.k, sizes.outputs, true}));
  const auto scale = [&](const Tensor& stored, int64_t expert, int64_t row, int64_t block) {
    return stored.data<float>()[(expert * sizes.outputs + row) * stored_blocks + block];
  };
  const auto zero_point = [&](const Tensor& stored, int64_t expert, int64_t row, int64_t block) {
    return reference::zero_point_of(layer, &stored, expert, sizes.outputs, row, block);
  };
  const float* scales = pack_parameters(planner, node.input(layer.scales), sizes, of_blocks, layer.bits,
                                        stored_blocks > 1, scale);
  const float* zero_points = node.input(layer.zero_points) == kAbsent
                                 ? nullptr
                                 : pack_parameters(planner, node.input(layer.zero_points), sizes, of_blocks,
                                                   layer.bits, stored_blocks > 1, zero_point);
  std::vector<Weights> experts;
  experts.reserve(sizes.experts);
  for (int64_t expert = 0; expert < sizes.experts; ++expert) {
    experts.push_back(
        {simd::BitPanel{
             .words = words + expert * of_words.size(),
             .scales = scales + expert * of_blocks.size(),
             .zero_points = zero_points != nullptr ? zero_points + expert * of_blocks.size() : nullptr,
             .width = panels.width,
             .block_size = block_size,
             .bits = layer.bits},
         panels});
  }
  return experts;
}

struct Experts {
  const MoE& op;
  int64_t hidden, inner;
  std::vector<Weights> first, second, third;

  void operator()(const KernelCall& call) const {
    const std::vector<std::vector<reference::Route>> routes = reference::route_tokens(op, call);
    const simd::Rows<const float> input{input_floats(call, 0), hidden};
    const simd::Rows<float> output{output_floats(call), hidden};
    std::fill_n(output.data, call.output(0).size(), 0.F);
    const int64_t most = std::ssize(*std::ranges::max_element(routes, {}, std::ranges::size));
    Tensor memory = call.context().allocate(ElementType::Float32, {most, hidden + 3 * inner});
    const simd::Rows<float> tokens{memory.mutable_data<float>().data(), hidden};
    for (int64_t expert = 0; expert < std::ssize(routes); ++expert) {
      const std::vector<reference::Route>& own = routes[expert];
      if (own.empty()) continue;
      check_cancelled();
      for (int64_t i = 0; i < std::ssize(own); ++i)
        std::copy_n(input.row(own[i].token), hidden, tokens.row(i));
      run_expert(call, expert, tokens, std::ssize(own), tokens.row(most));
      for (int64_t i = 0; i < std::ssize(own); ++i) {
        float* sums = output.row(own[i].token);
        for (int64_t j = 0; j < hidden; ++j) sums[j] += static_cast<float>(own[i].weight) * tokens.row(i)[j];
      }
    }
  }

  /// In place. `spare` has room for three times the inner size for each token.
  void run_expert(const KernelCall& call, int64_t expert, simd::Rows<float> tokens, int64_t count,
                  float* spare) const {
    const auto project = [&](const ExpertLayer& layer, const Weights& weights, simd::Rows<const float> from,
                             simd::Rows<float> to) {
      weights.multiply(
          {from,
           count,
           to,
           {call.has_input(layer.bias) ? input_floats(call, layer.bias) + expert * weights.panels.n
                                       : nullptr}});
    };
    const simd::Rows<float> factors{spare, inner}, gates{spare + count * inner, inner * op.fused_parts()};
    project(op.first, first[expert], tokens, gates);
    if (op.gating == MoE::Gating::ThirdLayer) {
      project(op.third, third[expert], tokens, factors);
    } else {
      std::fill_n(factors.data, count * inner, 1.F);
    }
    parallel_for(count, grain_for(16 * inner), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        std::vector<double> row(factors.row(i), factors.row(i + 1));
        reference::activate_row(op, std::vector<double>(gates.row(i), gates.row(i + 1)), row);
        std::ranges::transform(row, factors.row(i), [](double x) { return static_cast<float>(x); });
      }
    });
    project(op.second, second[expert], factors, tokens);
  }
};

}  // namespace

void claim_experts(Planner& planner, const Node& node) {
  const auto& op = node.op->as<MoE>();
  const Shape& second = planner.shape(node.input(op.second.weights));
  const int64_t experts = second[0], hidden = planner.shape(node.inputs[0]).back();
  const int64_t inner =
      second[1] * (op.second.bits > 0 ? second[2] * 8 / op.second.bits : second[2]) / hidden;
  const LayerSizes up{experts, hidden, inner * op.fused_parts()}, down{experts, inner, hidden},
      gate{experts, hidden, inner};
  if (!can_pack(planner, node, op.first, up) || !can_pack(planner, node, op.second, down) ||
      !can_pack(planner, node, op.third, gate))
    return planner.refuse(node, "its weights change, or are in an unusual form");
  Claim claim = claim_as_it_is(node, simd::kernel_name("experts"));
  for (const ExpertLayer* layer : {&op.first, &op.second, &op.third}) {
    if (node.input(layer->weights) != kAbsent) claim.inputs[layer->weights] = {kAbsent};
  }
  claim.run = Experts{op,
                      hidden,
                      inner,
                      pack_layer(planner, node, op.first, up),
                      pack_layer(planner, node, op.second, down),
                      pack_layer(planner, node, op.third, gate)};
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
