#include "loader/model_writer.h"

#include <algorithm>
#include <limits>

#include "core/error.h"
#include "loader/declarations.h"
#include "loader/loader.h"
#include "loader/unique_names.h"
#include "loader/value_proto.h"

namespace sardonyx {
namespace loader {
namespace {

using onnx::AttributeProto;

void write_tensor(const Constant& constant, const std::string& name, onnx::TensorProto& proto) {
  if (!proto.ParseFromString(serialize_value_proto({name, constant.tensor()}, {}))) {
    fail(ErrorKind::LimitExceeded, "Protobuf cannot hold the tensor \"{}\"", name);
  }
}

void write_value_type(const ValueInfo& info, onnx::TypeProto& proto) {
  const ValueType& type = info.type;
  onnx::TypeProto* inner = type.optional ? proto.mutable_optional_type()->mutable_elem_type() : &proto;
  if (type.kind == ValueKind::Unknown) return;
  if (type.kind == ValueKind::Sequence) inner = inner->mutable_sequence_type()->mutable_elem_type();
  if (type.key != ElementType::Undefined) {
    inner->mutable_map_type()->set_key_type(static_cast<int>(type.key));
    inner = inner->mutable_map_type()->mutable_value_type();
  }
  inner->mutable_tensor_type()->set_elem_type(static_cast<int>(type.element));
  if (!info.shape) return;
  onnx::TensorShapeProto& shape = *inner->mutable_tensor_type()->mutable_shape();
  for (const auto& [size, expression] : *info.shape) {
    auto& written = *shape.add_dim();
    if (!expression.empty()) written.set_dim_param(expression);
    if (size) written.set_dim_value(*size);
  }
}

// Parsers add constants without a name for older versions' attributes, and gaps for later versions' inputs.
std::vector<ValueId> inputs_before_parsing(const Graph& graph, const Node& node) {
  std::vector<ValueId> inputs(node.inputs.begin(), node.inputs.begin() + node.own_input_count());
  for (ValueId& input : inputs) {
    if (input != kAbsent && graph.values[input].constant && graph.name_of(input).empty()) input = kAbsent;
  }
  const bool lacks_roi = node.is("Upsample") || (node.is("Resize") && node.opset < 11);
  if (lacks_roi) inputs.erase(inputs.begin() + 1);
  if (node.is("Scan") && node.opset > 8) inputs.erase(inputs.begin());
  while (!inputs.empty() && inputs.back() == kAbsent) inputs.pop_back();
  return inputs;
}

// The oldest that the opset allows, since runtimes refuse one that is newer than they are.
int ir_version_for(int opset) {
  constexpr std::pair<int, int> kNewestOpsetOfVersion[] = {{18, 8},  {20, 9},  {22, 10},
                                                           {23, 11}, {24, 12}, {27, 13}};
  for (const auto& [newest, version] : kNewestOpsetOfVersion) {
    if (opset <= newest) return version;
  }
  return 14;
}

class ModelWriter {
 public:
  onnx::ModelProto write_model(const Graph& graph) {
    onnx::ModelProto model;
    model.set_producer_name("sardonyx");
    write_graph(graph, {}, *model.mutable_graph());
    model.set_ir_version(ir_version_for(opsets_[""]));
    for (const auto& [domain, version] : opsets_) {
      onnx::OperatorSetIdProto& import = *model.add_opset_import();
      import.set_domain(domain);
      import.set_version(version);
    }
    return model;
  }

 private:
  void write_graph(const Graph& graph, const Strings& captured, onnx::GraphProto& proto) {
    proto.set_name("graph");
    Strings names(graph.values.size());
    for (std::size_t i = 0; i < captured.size(); ++i) names[graph.captures[i]] = captured[i];
    const auto name_of = [&](ValueId value) -> std::string {
      if (value == kAbsent) return "";
      if (!names[value].empty()) return names[value];
      names[value] = names_.claim(graph.name_of(value));
      const ConstantPtr& constant = graph.values[value].constant;
      if (constant) write_tensor(*constant, names[value], *proto.add_initializer());
      return names[value];
    };
    const auto declare = [&](ValueId value, onnx::ValueInfoProto& info) {
      info.set_name(name_of(value));
      write_value_type(graph.values[value].declared, *info.mutable_type());
    };

    for (const ValueId input : graph.inputs) declare(input, *proto.add_input());
    for (const ValueId output : graph.outputs) declare(output, *proto.add_output());
    for (const Node& node : graph.nodes) {
      onnx::NodeProto& written = *proto.add_node();
      for (const ValueId input : inputs_before_parsing(graph, node)) written.add_input(name_of(input));
      for (const ValueId output : node.outputs) written.add_output(name_of(output));
      Strings captures;
      for (const ValueId capture : node.captures()) captures.push_back(name_of(capture));
      write_operator(node, captures, written);
    }
  }

  void write_operator(const Node& node, const Strings& captures, onnx::NodeProto& proto) {
    proto.set_name(node.name);
    proto.set_domain(node.domain);
    proto.set_op_type(node.op_type);
    opsets_[node.domain] = std::max(opsets_[node.domain], node.opset);
    for (const auto& [name, attribute] : node.attributes) {
      AttributeProto& written = *proto.add_attribute();
      written.set_name(name);
      written.set_type(write_attribute(attribute, captures, written));
    }
  }

  AttributeProto::AttributeType write_attribute(const Attribute& attribute, const Strings& captures,
                                                AttributeProto& proto) {
    if (const auto* number = std::get_if<std::int64_t>(&attribute)) {
      proto.set_i(*number);
      return AttributeProto::INT;
    }
    if (const auto* number = std::get_if<float>(&attribute)) {
      proto.set_f(*number);
      return AttributeProto::FLOAT;
    }
    if (const auto* text = std::get_if<std::string>(&attribute)) {
      proto.set_s(*text);
      return AttributeProto::STRING;
    }
    if (const auto* constant = std::get_if<ConstantPtr>(&attribute)) {
      write_tensor(**constant, "", *proto.mutable_t());
      return AttributeProto::TENSOR;
    }
    if (const auto* subgraph = std::get_if<GraphPtr>(&attribute)) {
      write_graph(**subgraph, captures, *proto.mutable_g());
      return AttributeProto::GRAPH;
    }
    if (const auto* type = std::get_if<ValueInfo>(&attribute)) {
      write_value_type(*type, *proto.mutable_tp());
      return AttributeProto::TYPE_PROTO;
    }
    if (const auto* numbers = std::get_if<Ints>(&attribute)) {
      proto.mutable_ints()->Assign(numbers->begin(), numbers->end());
      return AttributeProto::INTS;
    }
    if (const auto* numbers = std::get_if<Floats>(&attribute)) {
      proto.mutable_floats()->Assign(numbers->begin(), numbers->end());
      return AttributeProto::FLOATS;
    }
    for (const std::string& text : std::get<Strings>(attribute)) proto.add_strings(text);
    return AttributeProto::STRINGS;
  }

  UniqueNames names_;
  Opsets opsets_{{"", 1}};
};

std::vector<int> positions_of_inputs(const Node& node) {
  std::vector<int> positions;
  for (int i = 0; i < node.own_input_count(); ++i) {
    if (node.inputs[i] != kAbsent) positions.push_back(i);
  }
  return positions;
}

}  // namespace
}  // namespace loader

std::string serialize_model(const Graph& graph) {
  const onnx::ModelProto proto = loader::ModelWriter().write_model(graph);
  if (proto.ByteSizeLong() >= std::numeric_limits<int>::max()) {
    fail(ErrorKind::LimitExceeded, "the model is over 2 GiB, the most that Protocol Buffers can hold");
  }
  std::string bytes = proto.SerializeAsString();
  const LoadedModel read_back = load_model(std::as_bytes(std::span(bytes)));
  if (!std::ranges::equal(graph.nodes, read_back.graph.nodes, {}, loader::positions_of_inputs,
                          loader::positions_of_inputs)) {
    unsupported("the nodes have inputs that their opset cannot express");
  }
  return bytes;
}

}  // namespace sardonyx
