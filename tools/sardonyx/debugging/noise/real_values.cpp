#include "tools/sardonyx/debugging/noise/real_values.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/convert.h"
#include "core/type_set.h"
#include "runtime/model_access.h"

namespace sardonyx::tools {
namespace {

std::string stem_of(std::string_view name) {
  constexpr std::string_view kSuffixes[] = {"_DequantizeLinear_Output", "_QuantizeLinear_Output",
                                            "_QuantizeLinear_Input", "_dequantized", "_quantized"};
  for (const std::string_view suffix : kSuffixes) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  return std::string(name);
}

struct Parameters {
  ValueId scale = kAbsent;
  ValueId zero_point = kAbsent;
};

Parameters parameters_of_result(const Node& node, const std::vector<Parameters>& known) {
  if (node.is("QuantizeLinear")) return {node.input(1), node.input(2)};
  if (node.is("QLinearConv") || node.is("QLinearMatMul")) return {node.input(6), node.input(7)};
  if (node.is("DynamicQuantizeLinear")) return {node.output(1), node.output(2)};
  // What only moves bytes keeps their meaning.
  return node.input(0) == kAbsent || node.is("DequantizeLinear") || node.is("Cast") ? Parameters()
                                                                                    : known[node.input(0)];
}

class Collector {
 public:
  explicit Collector(const Model& model)
      : graph_(graph_of(model)), parameters_(graph_.values.size()), is_last_form_(graph_.values.size()) {
    std::vector<bool> varies(graph_.values.size());
    for (const ValueId input : graph_.inputs) varies[input] = !graph_.values[input].constant;
    for (const ValueId output : graph_.outputs) is_last_form_[output] = true;
    const std::vector<bool> needed = needed_nodes(graph_);
    for (std::size_t position = 0; position < needed.size(); ++position) {
      const Node& node = graph_.nodes[position];
      const auto is_varying = [&](ValueId input) { return input != kAbsent && varies[input]; };
      if (!needed[position] || std::ranges::none_of(node.inputs, is_varying)) continue;
      const bool only_converts =
          (node.is("QuantizeLinear") || node.is("DequantizeLinear")) && node.formula == 0;
      for (const ValueId input : node.inputs) {
        if (input != kAbsent && !only_converts) is_last_form_[input] = true;
      }
      for (const ValueId output : node.outputs) {
        if (output == kAbsent) continue;
        varies[output] = true;
        if (!graph_.name_of(output).empty()) candidates_.emplace_back(&node, output);
      }
      if (node.output(0) != kAbsent) parameters_[node.output(0)] = parameters_of_result(node, parameters_);
    }
    std::erase_if(candidates_, [&](const auto& candidate) { return !is_last_form_[candidate.second]; });
  }

  std::vector<RealValue> collect(const Model& model, const std::vector<NamedValue>& inputs,
                                 const ModelRunner& runner) const {
    std::set<ValueId> wanted;
    for (const auto& [node, id] : candidates_)
      wanted.insert({id, parameters_[id].scale, parameters_[id].zero_point});
    wanted.erase(kAbsent);
    LoadedModel copy = ModelAccess::unwrap(with_unique_names(model));
    copy.graph.outputs.assign(wanted.begin(), wanted.end());
    for (const ValueId id : wanted) {
      if (std::ranges::count(copy.graph.inputs, id) == 0)
        copy.graph.values[id].declared = {copy.graph.name_of(id)};
    }
    const Outputs outputs = runner(ModelAccess::wrap(std::move(copy)), inputs, {});
    std::map<ValueId, const Value*> values;
    for (const ValueId id : wanted) values.emplace(id, &outputs[values.size()]);

    std::vector<RealValue> reals;
    for (const auto& [node, id] : candidates_) {
      std::optional<Tensor> numbers = numbers_of(id, values);
      if (!numbers) continue;
      const bool clips = node->is("Relu") || node->is("Clip");
      reals.push_back({id, graph_.name_of(id), stem_of(graph_.name_of(id)),
                       clips ? stem_of(graph_.name_of(node->input(0))) : "",
                       node->is("DequantizeLinear") || parameters_[id].scale != kAbsent,
                       std::move(*numbers)});
    }
    return reals;
  }

 private:
  std::optional<Tensor> numbers_of(ValueId id, const std::map<ValueId, const Value*>& values) const {
    const Value& value = *values.at(id);
    if (!value.is_tensor() || value.tensor().size() == 0) return std::nullopt;
    const ElementType type = value.type().element;
    if (type == ElementType::Float32) return value.tensor();
    const auto [scale, zero_point] = parameters_[id];
    const bool has_one_scale = scale != kAbsent && values.at(scale)->tensor().size() == 1;
    const bool is_quantized = has_one_scale && element_size(type) <= 2 && type != ElementType::Bool;
    if (!kFloats.contains(type) && !is_quantized) return std::nullopt;
    std::vector<double> numbers = widen<double>(value.tensor());
    if (!kFloats.contains(type)) {
      const double step = scalar_of<double>(values.at(scale)->tensor());
      const double zero = zero_point != kAbsent ? scalar_of<double>(values.at(zero_point)->tensor()) : 0;
      for (double& number : numbers) number = (number - zero) * step;
    }
    return make_tensor<double>(ElementType::Float32, value.shape(), numbers);
  }

  const Graph& graph_;
  std::vector<Parameters> parameters_;
  std::vector<bool> is_last_form_;
  std::vector<std::pair<const Node*, ValueId>> candidates_;
};

}  // namespace

std::vector<RealValue> real_values(const Model& model, const std::vector<NamedValue>& inputs,
                                   const ModelRunner& runner) {
  return Collector(model).collect(model, inputs, runner);
}

}  // namespace sardonyx::tools
