#include "ops/custom.h"

#include <map>

#include "core/error.h"
#include "core/threads/guest_scope.h"
#include "graph/shapes/shape_context.h"

namespace sardonyx::ops {
namespace {

// By domain and name.
using Definitions = std::map<std::pair<std::string, std::string>, std::shared_ptr<const CustomOperator>>;

// A rule sees each size that is not a number under a name of its own, by which it is known when it returns.
using NamedSizes = std::map<std::string, Dim>;

std::optional<ValueInfo> show(Port input, NamedSizes& names) {
  if (!input) return ValueInfo{};
  ValueInfo info{.type = input.value_type()};
  if (info.type.kind == ValueKind::Unknown) return std::nullopt;
  if (info.type.kind != ValueKind::Tensor) return info;
  const std::optional<Dims> shape = input.shape();
  if (!shape || info.type.element == ElementType::Undefined) return std::nullopt;
  info.shape.emplace();
  for (const Dim dim : *shape) {
    Dimension& size = info.shape->emplace_back(Dimension{dim.known()});
    if (size.size) continue;
    size.expression = fmt::format("size{}", names.size());
    names.emplace(size.expression, dim);
  }
  return info;
}

void state(ShapeContext& node, Port output, const ValueInfo& info, const NamedSizes& names) {
  if (!output) return;
  output.unify_value_type(info.type);
  if (!info.shape || info.type.kind != ValueKind::Tensor) return;
  Dims shape = output.with_rank(std::ssize(*info.shape));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto& [size, expression] = (*info.shape)[axis];
    if (size) {
      shape[axis] = *size;
    } else if (const auto named = names.find(expression); named != names.end()) {
      shape[axis] = named->second;
    } else {
      node.depends_on_data(shape[axis]);
    }
  }
  output.unify_shape(shape);
}

void infer_custom(const Custom& op, ShapeContext& node) {
  if (!op.definition->shape_rule) return;
  NamedSizes names;
  std::vector<ValueInfo> inputs;
  for (const Port input : node.inputs()) {
    std::optional<ValueInfo> info = show(input, names);
    if (!info) return;
    inputs.push_back(std::move(*info));
  }
  std::vector<ValueInfo> outputs;
  GuestScope::call_host([&] { outputs = op.definition->shape_rule(inputs, op.attributes); });
  if (std::ssize(outputs) != node.output_count()) {
    invalid_model("has {} outputs, but its shape rule gave {}", node.output_count(), outputs.size());
  }
  for (int i = 0; i < node.output_count(); ++i) state(node, node.output(i), outputs[i], names);
}

CustomAttributes attributes_of(const Node& node) {
  CustomAttributes attributes;
  for (const auto& attribute : node.attributes) {
    const auto convert = [&]<class T>(const T& value) -> CustomAttribute {
      if constexpr (std::is_same_v<T, ConstantPtr>) {
        return value->tensor().clone();
      } else if constexpr (std::is_same_v<T, GraphPtr> || std::is_same_v<T, ValueInfo>) {
        unsupported("attribute {:?} is a graph or a type, which a custom operator cannot take",
                    attribute.first);
      } else {
        return value;
      }
    };
    attributes.emplace(attribute.first, std::visit(convert, attribute.second));
  }
  return attributes;
}

void bind_nodes(Graph& graph, const Definitions& definitions) {
  for (Node& node : graph.nodes) {
    try {
      for (const GraphPtr& subgraph : node.subgraphs()) bind_nodes(*subgraph, definitions);
      const auto found = definitions.find({node.domain, node.op_type});
      if (found == definitions.end()) continue;
      // Never folded, since nothing says that the kernel gives the same result twice.
      node.op = std::make_shared<OperationWith<Custom>>(
          kCustom, OperatorTraits{.random = true}, Custom{found->second, attributes_of(node)}, infer_custom);
    } catch (const Error& error) {
      rethrow_in(describe(graph, node), error);
    }
  }
}

}  // namespace

void bind_custom_operators(Graph& graph, std::span<const CustomOperator> operators) {
  if (operators.empty()) return;
  Definitions definitions;
  for (const CustomOperator& custom : operators) {
    if (!custom.kernel) invalid_input("custom operator {:?} has no kernel", custom.name);
    auto& known = definitions[{custom.domain == "ai.onnx" ? "" : custom.domain, custom.name}];
    if (known) invalid_input("custom operator {:?} is given twice", custom.name);
    known = std::make_shared<CustomOperator>(custom);
  }
  bind_nodes(graph, definitions);
}

}  // namespace sardonyx::ops
