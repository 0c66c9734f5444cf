#include "loader/graph_reader.h"

#include "core/error.h"
#include "core/function_ref.h"
#include "core/shape.h"
#include "loader/expansion.h"
#include "loader/functions.h"
#include "loader/node_order.h"

namespace sardonyx::loader {
namespace {

using onnx::AttributeProto;

/// Puts `what "name"` before the message of any error.
void within(std::string_view what, std::string_view name, FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    rethrow_in(fmt::format("{} \"{}\"", what, name), error);
  }
}

/// The oldest files leave the type to be seen from the field that is set.
AttributeProto::AttributeType type_of(const AttributeProto& proto) {
  if (proto.type() != AttributeProto::UNDEFINED) return proto.type();
  if (proto.has_f()) return AttributeProto::FLOAT;
  if (proto.has_i()) return AttributeProto::INT;
  if (proto.has_s()) return AttributeProto::STRING;
  if (proto.has_t()) return AttributeProto::TENSOR;
  if (proto.has_g()) return AttributeProto::GRAPH;
  if (proto.floats_size() > 0) return AttributeProto::FLOATS;
  return proto.strings_size() > 0 ? AttributeProto::STRINGS : AttributeProto::INTS;
}

/// Fills in what is not declared yet.
void declare(ValueInfo& declared, const onnx::ValueInfoProto& proto) {
  within("the type of", proto.name(), [&] {
    ValueInfo info = read_type(proto.type());
    if (declared.type.element == ElementType::Undefined && info.type != ValueType{})
      declared.type = info.type;
    if (!declared.shape) declared.shape = std::move(info.shape);
  });
}

using GivenTensors = std::map<std::string, Tensor>;

ConstantPtr replacement(const onnx::TensorProto& proto, const Tensor& given) {
  if (static_cast<int>(given.type()) != proto.data_type() ||
      !std::ranges::equal(given.shape(), proto.dims())) {
    invalid_model("the {} {} that is given for it has another type or shape", to_string(given.type()),
                  to_string(given.shape()));
  }
  return std::make_shared<const Constant>(given.clone());
}

class GraphReader {
 public:
  GraphReader(const FunctionTable& functions, TensorReader& tensors, LoadedModel& model)
      : functions_(functions), tensors_(tensors), opsets_(model.opsets), warnings_(model.warnings) {}

  void read_graph(const onnx::GraphProto& proto, const Site& site, const GivenTensors& given = {}) {
    Scope& scope = site.scope;
    for (const auto& input : proto.input()) scope.graph().inputs.push_back(scope.define(input.name()));
    for (const auto& dense : proto.initializer()) {
      const auto other = given.find(dense.name());
      add_initializer(dense.name(), scope, [&] {
        return other != given.end() ? replacement(dense, other->second) : tensors_.read(dense);
      });
    }
    for (const auto& sparse : proto.sparse_initializer())
      add_initializer(sparse.values().name(), scope, [&] { return tensors_.read(sparse); });
    read_nodes(proto.node(), site);
    for (const auto& output : proto.output()) {
      within("output", output.name(), [&] {
        const ValueId value = scope.resolve(output.name());
        if (value == kAbsent) invalid_model("it names no value");
        scope.graph().outputs.push_back(value);
      });
    }
    read_declarations(proto, scope);
    sort_nodes(scope.graph());
  }

 private:
  void add_initializer(const std::string& name, Scope& scope, FunctionRef<ConstantPtr()> read) {
    within("initializer", name, [&] {
      const ValueId* listed = scope.find_own(name);
      const ValueId value = listed != nullptr ? *listed : scope.define(name);
      ConstantPtr& constant = scope.graph().values[value].constant;
      if (constant)
        warnings_.push_back(fmt::format("initializer \"{}\" is given twice: the last is used", name));
      constant = read();
    });
  }

  /// A run is checked against its inputs' declarations, so nothing said elsewhere is added to those.
  static void read_declarations(const onnx::GraphProto& proto, const Scope& scope) {
    Graph& graph = scope.graph();
    const auto declare_unless_input = [&](ValueId value, const onnx::ValueInfoProto& info) {
      if (value >= proto.input_size()) declare(graph.values[value].declared, info);
    };
    for (int i = 0; i < proto.input_size(); ++i)
      declare(graph.values[graph.inputs[i]].declared, proto.input(i));
    for (int i = 0; i < proto.output_size(); ++i) declare_unless_input(graph.outputs[i], proto.output(i));
    for (const auto& info : proto.value_info()) {
      if (const ValueId* value = scope.find_own(info.name())) declare_unless_input(*value, info);
    }
  }

  /// `call` is given for the body of a function.
  void read_nodes(const Repeated<onnx::NodeProto>& nodes, const Site& site, const Call* call = nullptr) {
    // All outputs come first, since a node may be listed before one that it reads from.
    for (const onnx::NodeProto& node : nodes) define_outputs(node, site.scope, call);
    for (const onnx::NodeProto& node : nodes) {
      within("node", label_of(node), [&] {
        if (const Function* function = functions_.find(node)) {
          inline_call(*function, node, site);
        } else {
          site.scope.graph().nodes.push_back(read_node(node, site));
        }
      });
    }
  }

  static void define_outputs(const onnx::NodeProto& node, Scope& scope, const Call* call) {
    for (const std::string& name : node.output()) {
      const ValueId result = call != nullptr ? call->result_named(name) : kAbsent;
      if (result != kAbsent) {
        scope.bind(name, result);
      } else if (!name.empty()) {
        scope.define(name);
      }
    }
  }

  void inline_call(const Function& function, const onnx::NodeProto& node, const Site& site) {
    Call call(function, node, site);
    read_nodes(function.proto.node(), call.body(), &call);
    call.forward_results();
  }

  int opset_of(const Node& node, const Site& site) const {
    const bool has_own = site.invocation != nullptr && site.invocation->function.opsets.contains(node.domain);
    const Opsets& opsets = has_own ? site.invocation->function.opsets : opsets_;
    const auto found = opsets.find(node.domain);
    if (found == opsets.end()) {
      // ONNX Runtime's tools can forget to import its domain, which has only ever had one version.
      if (node.domain == "com.microsoft") return 1;
      invalid_model("the model imports no opset for the domain of {}, \"{}\"", node.op_type,
                    node.domain.empty() ? "ai.onnx" : node.domain);
    }
    return found->second;
  }

  Node read_node(const onnx::NodeProto& proto, const Site& site) {
    Node node{.name = proto.name().empty() ? "" : site.scope.prefix() + proto.name(),
              .domain = std::string(normalized_domain(proto.domain())),
              .op_type = proto.op_type()};
    node.opset = opset_of(node, site);
    for (const std::string& name : proto.input()) node.inputs.push_back(site.scope.resolve(name));
    for (const std::string& name : proto.output()) node.outputs.push_back(site.scope.resolve(name));

    CaptureList captures(site.scope.draft());
    for (const AttributeProto& attribute : proto.attribute()) {
      within("attribute", attribute.name(), [&] { add_attribute(attribute, site, captures, node); });
    }
    captures.attach_to(node);
    return node;
  }

  void add_attribute(const AttributeProto& attribute, const Site& site, CaptureList& captures, Node& node) {
    const auto [proto, home] = bind_attribute(attribute, site);
    if (proto == nullptr) return;
    std::optional<Attribute> value = read_attribute(*proto, *home, captures);
    if (!value) {
      // We cannot run a vendor's operator anyway, and the rest of its model can still be inspected.
      if (!node.domain.empty() && !node.domain.starts_with("ai.onnx")) return;
      invalid_model("no standard operator takes a list of tensors, graphs or types");
    }
    if (!node.attributes.emplace(attribute.name(), std::move(*value)).second)
      invalid_model("it is given twice");
  }

  std::optional<Attribute> read_attribute(const AttributeProto& proto, const Site& home,
                                          CaptureList& captures) {
    switch (type_of(proto)) {
      case AttributeProto::FLOAT: return proto.f();
      case AttributeProto::INT: return proto.i();
      case AttributeProto::STRING: return proto.s();
      case AttributeProto::TENSOR: return tensors_.read(proto.t());
      case AttributeProto::SPARSE_TENSOR: return tensors_.read(proto.sparse_tensor());
      case AttributeProto::GRAPH: return read_subgraph(proto.g(), home, captures);
      case AttributeProto::TYPE_PROTO: return read_type(proto.tp());
      case AttributeProto::FLOATS: return Floats(proto.floats().begin(), proto.floats().end());
      case AttributeProto::INTS: return Ints(proto.ints().begin(), proto.ints().end());
      case AttributeProto::STRINGS: return Strings(proto.strings().begin(), proto.strings().end());
      default: return std::nullopt;
    }
  }

  GraphPtr read_subgraph(const onnx::GraphProto& proto, const Site& home, CaptureList& captures) {
    auto graph = std::make_shared<Graph>();
    Draft draft{*graph, home.scope.draft().captured_bytes, &captures};
    Scope scope(draft, &home.scope, home.scope.prefix());
    read_graph(proto, {scope, home.invocation});
    // Old files list initializers as inputs here too, but no operator feeds those.
    std::erase_if(graph->inputs, [&](ValueId input) { return graph->values[input].constant != nullptr; });
    return graph;
  }

  const FunctionTable& functions_;
  TensorReader& tensors_;
  const Opsets& opsets_;
  std::vector<std::string>& warnings_;
};

}  // namespace

void read_main_graph(const onnx::ModelProto& proto, TensorReader& tensors, const GivenTensors& given,
                     LoadedModel& model) {
  const FunctionTable functions(proto);
  std::size_t captured_bytes = 0;
  Draft draft{model.graph, captured_bytes};
  Scope scope(draft, nullptr, "");
  const Site site{scope};
  require_bounded_expansion(proto.graph(), site, functions);
  GraphReader(functions, tensors, model).read_graph(proto.graph(), site, given);
  for (const auto& [name, tensor] : given) {
    if (std::ranges::count(proto.graph().initializer(), name, &onnx::TensorProto::name) == 0)
      model.warnings.push_back(fmt::format("there is no initializer {:?} to replace", name));
  }
}

}  // namespace sardonyx::loader
