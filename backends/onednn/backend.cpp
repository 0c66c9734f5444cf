#include "backends/onednn/backend.h"

#include <fmt/format.h>

#include <algorithm>
#include <new>
#include <unordered_map>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/typed/claimers.h"
#include "backends/onednn/planning/quantization.h"
#include "backends/onednn/primitives/primitives.h"
#include "backends/onednn/primitives/stream.h"
#include "core/lasting.h"
#include "core/type_set.h"
#include "ops/math/quantized_product.h"

namespace sardonyx::onednn {
namespace {

using Claimer = void (*)(Planner&, const Node&);
using Claimers = std::unordered_map<std::string_view, Claimer>;

Claimer claimer_for(std::string_view op) {
  static const auto& claimers = lasting(Claimers{
      {"Conv", claim_convolution},
      {"MatMul", claim_product},
      {"Gemm", claim_product},
      {"MaxPool", claim_pooling},
      {"AveragePool", claim_pooling},
      {"Softmax", claim_softmax},
      {"LogSoftmax", claim_softmax},
      {"LayerNormalization", claim_layer_normalization},
      {"RMSNormalization", claim_layer_normalization},
      {"Transpose", claim_transpose},
      {"Gather", claim_gather},
      {"ConvTranspose", claim_transposed_convolution},
      {"InstanceNormalization", claim_group_normalization},
      {"GroupNormalization", claim_group_normalization},
      {"RNN", claim_recurrent},
      {"GRU", claim_recurrent},
      {"LSTM", claim_recurrent},
      {"Concat", claim_concat},
      {"Split", claim_split},
      {"Slice", claim_slice},
      {"DepthToSpace", claim_depth_and_space},
      {"SpaceToDepth", claim_depth_and_space},
      {"Pad", claim_pad},
      {"Resize", claim_resize},
      {"Upsample", claim_resize},
      {"Reshape", claim_reshape},
      {"Squeeze", claim_reshape},
      {"Unsqueeze", claim_reshape},
      {"Where", claim_where},
      {"Attention", claim_fused_attention},
      {"com.microsoft.MultiHeadAttention", claim_fused_attention},
      {"com.microsoft.GroupQueryAttention", claim_fused_attention},
      {"com.microsoft.DecoderMaskedMultiHeadAttention", claim_fused_attention},
      {"com.microsoft.SparseAttention", claim_sparse_attention},
      {"LinearAttention", claim_linear_attention},
      {"com.microsoft.LinearAttention", claim_linear_attention},
      {"com.microsoft.MatMulNBits", claim_gemm_nbits},
      {"com.microsoft.MoE", claim_experts},
      {"com.microsoft.QMoE", claim_experts},
      {"SoftmaxCrossEntropyLoss", claim_cross_entropy},
      {"DeformConv", claim_deformable_convolution},
      {"Col2Im", claim_col2im},
      {"GridSample", claim_grid_sample},
      {"RoiAlign", claim_roi_align},
      {"com.microsoft.nchwc.ReorderInput", claim_reorder_input},
      {"com.microsoft.nchwc.ReorderOutput", claim_reorder_output},
  });
  const auto found = claimers.find(op);
  return found == claimers.end() ? claim_elementwise : found->second;
}

Claimer any_type_claimer_for(std::string_view op) {
  static const auto& claimers = lasting(Claimers{
      {"QuantizeLinear", claim_quantize},
      {"DequantizeLinear", claim_dequantize},
      {"DynamicQuantizeLinear", claim_dynamic_quantize},
      {ops::QuantizedProduct::kName, claim_quantized_product},
      {"ai.onnx.ml.TreeEnsemble", claim_trees},
      {"ai.onnx.ml.TreeEnsembleClassifier", claim_trees},
      {"ai.onnx.ml.TreeEnsembleRegressor", claim_trees},
      {"ai.onnx.ml.LinearClassifier", claim_linear_model},
      {"ai.onnx.ml.LinearRegressor", claim_linear_model},
      {"GlobalAveragePool", claim_reduction},
      {"GlobalMaxPool", claim_reduction},
      {"ReduceMean", claim_reduction},
      {"ReduceSum", claim_reduction},
      {"ReduceL2", claim_reduction},
      {"ReduceProd", claim_reduction},
      {"ReduceMax", claim_reduction},
      {"ReduceMin", claim_reduction},
      {"RotaryEmbedding", claim_rotary_embedding},
      {"com.microsoft.RotaryEmbedding", claim_rotary_embedding},
  });
  const auto found = claimers.find(op);
  return found == claimers.end() ? nullptr : found->second;
}

bool moves_bytes(const Planner& planner, const Node& node) {
  constexpr std::string_view kNames[] = {"Concat",  "DepthToSpace", "Gather",    "MaxPool",      "Pad",
                                         "Reshape", "Resize",       "Slice",     "SpaceToDepth", "Split",
                                         "Squeeze", "Transpose",    "Unsqueeze", "Upsample"};
  return planner.is_bytes(node.input(0)) && planner.is_bytes(node.output(0)) &&
         std::ranges::count(kNames, node.op->name()) != 0;
}

constexpr TypeSet kTransposable = kHalfFloats | TypeSet{ElementType::Bool, ElementType::Int32};

void claim_usual(Planner& planner, const Node& node) {
  if (node.cache) return claim_fused_attention(planner, node);
  if (try_byte_table(planner, node) || try_half_table(planner, node)) return;
  if (moves_bytes(planner, node)) return claimer_for(node.op->name())(planner, node);
  if (node.is("Transpose") && is_worth_binding(planner, node.inputs[0]) &&
      kTransposable.contains(planner.graph()[node.inputs[0]].type.element))
    return claim_transpose(planner, node);
  if (const Claimer claimer = any_type_claimer_for(node.op->name())) return claimer(planner, node);
  // A recurrent layer may leave out its first output.
  const ValueId data = node.input(node.is("Where") ? 1 : 0);
  for (const ValueId value : {data, node.output(node.output(0) == kAbsent ? 1 : 0)}) {
    if (planner.is_float(value)) continue;
    if (value == kAbsent) return planner.refuse(node, "there is no fast kernel for it");
    const ValueType& type = planner.graph()[value].type;
    const bool is_float = type == ValueType{ValueKind::Tensor, ElementType::Float32};
    return planner.refuse(
        node, is_float ? "a tensor is empty or too large" : fmt::format("it works on {}", to_string(type)));
  }
  refusing_on_error(planner, node, [&] { claimer_for(node.op->name())(planner, node); });
}

void claim_node(Planner& planner, const Node& node) {
  claim_usual(planner, node);
  for (const auto try_claim :
       {try_typed_elementwise, try_typed_clip, try_selection, try_outer_arg_extreme, try_cumulative,
        try_indexed_elements, try_typed_product, try_distances, try_fourier}) {
    if (!planner.is_free(&node) || try_claim(planner, node)) return;
  }
}

class OneDnnBackend final : public FastBackend {
 public:
  explicit OneDnnBackend(Precision precision) : precision_(precision) {}

  std::string_view name() const override { return "onednn"; }

  std::optional<CachePorts> cache_ports(const Node& node, ElementType queries,
                                        ElementType values) const override {
    return cache_ports_of(node, queries, values);
  }

  Partition claim(const SizedGraph& graph) const override {
    Planner planner(graph, weights_, precision_);
    for (const Node* node : graph.nodes()) {
      if (node->is("MatMul") && planner.is_free(node) && planner.is_float(node->output(0)))
        claim_attention(planner, *node);
    }
    // The readers of what widens or reorders a tensor go first, since they may read that tensor themselves.
    std::vector<const Node*> postponed;
    for (const Node* node : graph.nodes()) {
      if (match_quantization(planner, node, "DequantizeLinear")) {
        planner.postpone(*postponed.emplace_back(node));
      } else if (casts_bytes_to_indices(planner, *node) || widens_halves(planner, *node) ||
                 blocks_an_image(planner, *node)) {
        postponed.push_back(node);
      } else if (planner.is_free(node)) {
        claim_node(planner, *node);
      }
    }
    for (const Node* node : postponed) {
      if (planner.is_free(node) && !planner.drop_if_unread(*node)) claim_node(planner, *node);
    }
    weights_.end_packing();
    return planner.finish();
  }

  Claim convert(const Shape& shape, Layout from, Layout /*to*/) const override {
    return convert_layout(shape, from);
  }

 private:
  Precision precision_;
  mutable WeightStore weights_;
};

}  // namespace

std::unique_ptr<FastBackend> make_backend(Precision precision) {
  return std::make_unique<OneDnnBackend>(precision);
}

}  // namespace sardonyx::onednn
