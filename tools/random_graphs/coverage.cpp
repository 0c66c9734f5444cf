#include "tools/random_graphs/coverage.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "graph/pruning.h"
#include "runtime/passes/passes.h"

namespace sardonyx::random_graphs {
namespace {

// A name that is not here is taken for one of oneDNN's, which vary with the CPU.
const Features& own_kernels() {
  static const Features names{"attention",
                              "byte_arithmetic",
                              "byte_average",
                              "byte_table",
                              "channel_shuffle",
                              "concat",
                              "depth_to_space",
                              "depthwise",
                              "depthwise_block",
                              "dequantize",
                              "dynamic_quantize",
                              "elementwise",
                              "few_bits_product",
                              "fused_attention",
                              "gather",
                              "group_norm",
                              "interpolate",
                              "layer_norm",
                              "level_depthwise",
                              "level_product",
                              "log_softmax",
                              "max_pool",
                              "overlapping_product",
                              "packed_product",
                              "pad",
                              "patch_product",
                              "quantize",
                              "recurrent",
                              "reduce",
                              "resize_nearest",
                              "rms_norm",
                              "rotary",
                              "select",
                              "slice",
                              "softmax",
                              "space_to_depth",
                              "split",
                              "table_lookup",
                              "tiling_product",
                              "to_channels_last",
                              "to_row_major",
                              "transpose",
                              "typed_elementwise",
                              "view",
                              "winograd"};
  return names;
}

constexpr std::string_view kPrimitive = "oneDNN";

// A step of that kernel, or of any, which computes at least these operators.
struct Fusion {
  std::string_view name;
  std::string_view kernel;
  std::vector<std::string_view> operators;
  /// Two of its nodes read one value that it computes. A plain chain of the same operators cannot do that.
  bool forks = false;
};

const std::vector<Fusion>& fusions() {
  static const std::vector<Fusion> all{
      {"oneDNN Conv", kPrimitive, {"Conv"}},
      {"oneDNN ConvTranspose", kPrimitive, {"ConvTranspose"}},
      {"oneDNN MatMul", kPrimitive, {"MatMul"}},
      {"oneDNN Gemm", kPrimitive, {"Gemm"}},
      {"oneDNN AveragePool", kPrimitive, {"AveragePool"}},
      {"binary post-op", kPrimitive, {"Sub"}},
      {"activation post-op", kPrimitive, {"Relu"}},
      {"chain after a product", "packed_product", {"Sub"}},
      {"chain after a convolution", "patch_product", {"Add"}},
      {"chain on attention's scores", "attention", {"Add"}},
      {"Transpose into attention", "attention", {"Transpose"}},
      {"Slice into attention", "attention", {"Slice"}},
      {"GroupQueryAttention", "fused_attention", {"com.microsoft.GroupQueryAttention"}},
      {"decomposed attention over a cache", "fused_attention", {"Concat", "Softmax"}},
      {"repeated heads of a cache", "fused_attention", {"Expand"}},
      {"BatchNormalization as post-ops", "packed_product", {"MatMul", "BatchNormalization"}},
      {"Reshape into a product", "packed_product", {"Reshape"}},
      {"Gelu decomposed with Erf", "packed_product", {"Erf", "Add", "Mul"}, true},
      {"Gelu decomposed with Tanh", "packed_product", {"Tanh", "Add", "Mul"}, true},
      {"decomposed SiLU", "packed_product", {"Sigmoid", "Mul"}, true},
      {"decomposed HardSwish", "packed_product", {"Clip", "Add", "Mul", "Div"}, true},
      {"decomposed layer normalisation", "layer_norm", {"Sqrt", "ReduceMean"}},
      {"decomposed RMS normalisation", "rms_norm", {"Sqrt", "ReduceMean"}},
      {"decomposed group normalisation", "group_norm", {"Reshape"}},
      {"fake quantisation", "", {"QuantizeLinear", "DequantizeLinear"}},
      {"dequantised MatMul as integers", "level_product", {"MatMul"}},
      {"dequantised Conv as integers", "level_product", {"Conv"}},
      {"dequantised Gemm as integers", "level_product", {"Gemm"}},
      {"requantising product", "level_product", {"Relu", "QuantizeLinear"}},
      {"requantising depthwise Conv", "level_depthwise", {"Conv", "QuantizeLinear"}},
      {"arithmetic between bytes", "elementwise", {"DequantizeLinear", "Add", "QuantizeLinear"}},
      {"MaxPool of bytes", "max_pool", {"QuantizeLinear"}},
      {"Concat of bytes", "concat", {"QuantizeLinear"}},
      {"blocked DequantizeLinear", "few_bits_product", {"DequantizeLinear"}},
      {"MatMulBnb4", "few_bits_product", {"com.microsoft.MatMulBnb4"}},
      {"Cast into an integer product", "level_product", {"Cast"}},
      {"QLinearConv", "level_product", {"QLinearConv"}},
      {"QLinearMatMul", "level_product", {"QLinearMatMul"}}};
  return all;
}

constexpr const char* kPruned = "dead node removed";
constexpr const char* kFolded = "constant folded";
constexpr const char* kShapeFolded = "shape folded";
constexpr const char* kWidened = "half precision widened";
constexpr const char* kUnplanned = "planning resumed";
constexpr const char* kInSubgraph = "fusion in a subgraph";

bool forks(const Graph& graph, const Step& step) {
  std::map<ValueId, int> readers;
  for (const Node& node : graph.nodes) {
    if (std::ranges::count(step.nodes, node.name) == 0) continue;
    for (auto& [value, count] : readers) {
      if (std::ranges::count(node.inputs, value) != 0 && ++count == 2) return true;
    }
    readers[node.outputs[0]] = 0;
  }
  return false;
}

void add_kernels(const Graph& graph, const Step& step, Features& features) {
  if (step.backend == "reference") return;
  std::string kernel = step.kernel.substr(0, step.kernel.find(':'));
  if (own_kernels().contains(kernel)) {
    features.insert("kernel " + kernel);
  } else {
    kernel = kPrimitive;
  }
  const auto computes = [&](std::string_view op) {
    return std::ranges::find(step.operators, op) != step.operators.end();
  };
  for (const Fusion& fusion : fusions()) {
    if ((fusion.kernel.empty() || fusion.kernel == kernel) &&
        std::ranges::all_of(fusion.operators, computes) && (!fusion.forks || forks(graph, step)))
      features.emplace(fusion.name);
  }
}

}  // namespace

Features all_features() {
  Features features{kPruned, kFolded, kShapeFolded, kWidened, kUnplanned, kInSubgraph};
  for (const std::string& kernel : own_kernels()) features.insert("kernel " + kernel);
  for (const std::string_view pass : passes::pass_names()) features.insert(fmt::format("pass {}", pass));
  for (const Fusion& fusion : fusions()) features.emplace(fusion.name);
  return features;
}

Features features_of(const Graph& graph, const std::vector<Step>& steps, const passes::PassLog& log) {
  Features features;
  for (const passes::PassRecord& record : log)
    features.insert(
        fmt::format(fmt::runtime(record.refusal.empty() ? "pass {}" : "(near miss of {})"), record.pass));
  std::set<std::string> run;
  for (const Step& step : steps) {
    add_kernels(graph, step, features);
    run.insert(step.nodes.begin(), step.nodes.end());
    const auto is_at_top = [&](const std::string& name) {
      return std::ranges::count(graph.nodes, name, &Node::name) != 0;
    };
    if (step.nodes.size() > 1 && std::ranges::none_of(step.nodes, is_at_top)) features.insert(kInSubgraph);
    if (std::ranges::any_of(step.nodes,
                            [](const std::string& name) { return name.starts_with("precision"); }))
      features.insert(kWidened);
    if (step.note.ends_with("at run time") && &step != &steps.back()) features.insert(kUnplanned);
  }
  const std::vector<bool> needed = needed_nodes(graph);
  for (std::size_t i = 0; i < needed.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (!run.contains(node.name))
      features.insert(!needed[i] ? kPruned : node.is("Shape") ? kShapeFolded : kFolded);
  }
  return features;
}

}  // namespace sardonyx::random_graphs
