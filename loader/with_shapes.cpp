// Writes inferred shapes into a model's file, for viewers and other tools. All else in it is kept.
#include <onnx/onnx_pb.h>

#include <charconv>
#include <set>

#include "core/error.h"
#include "core/shape.h"
#include "core/threads/guest_scope.h"
#include "loader/files/external_data.h"
#include "loader/files/text_model.h"
#include "loader/files/wire.h"
#include "sardonyx/inspection.h"

namespace sardonyx {
namespace loader {
namespace {

namespace fs = std::filesystem;

using Tensors = std::vector<onnx::TensorProto*>;

constexpr int64_t kPageSize = 4096;

bool is_plain_tensor(const ValueType& type) {
  return type.kind == ValueKind::Tensor && type.element != ElementType::Undefined && !type.optional;
}

void write_type(const ValueInfo& info, onnx::ValueInfoProto& proto) {
  if (!is_plain_tensor(info.type) || proto.type().has_sparse_tensor_type()) return;
  onnx::TypeProto::Tensor& tensor = *proto.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(info.type.element));
  if (!info.shape) return;
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();
  if (shape.dim_size() != std::ssize(*info.shape)) shape.clear_dim();
  for (int axis = 0; axis < std::ssize(*info.shape); ++axis) {
    auto& written = axis < shape.dim_size() ? *shape.mutable_dim(axis) : *shape.add_dim();
    const auto& [size, expression] = (*info.shape)[axis];
    written.clear_value();
    if (size) written.set_dim_value(*size);
    if (!expression.empty()) written.set_dim_param(expression);
  }
}

void write_shapes(const ShapeReport& report, onnx::GraphProto& graph) {
  std::map<std::string, const ValueInfo*> inferred;
  for (const ValueInfo& info : report.values) inferred[info.name] = &info;
  std::set<std::string> declared;
  for (auto* list : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
    for (onnx::ValueInfoProto& proto : *list) {
      if (inferred.contains(proto.name())) write_type(*inferred[proto.name()], proto);
      declared.insert(proto.name());
    }
  }
  for (const onnx::NodeProto& node : graph.node()) {
    for (const std::string& name : node.output()) {
      if (declared.contains(name) || !inferred.contains(name) || !is_plain_tensor(inferred[name]->type))
        continue;
      onnx::ValueInfoProto& proto = *graph.add_value_info();
      proto.set_name(name);
      write_type(*inferred[name], proto);
    }
  }
}

void collect(onnx::GraphProto& graph, Tensors& found);

void collect(onnx::SparseTensorProto& sparse, Tensors& found) {
  found.insert(found.end(), {sparse.mutable_values(), sparse.mutable_indices()});
}

void collect(onnx::NodeProto& node, Tensors& found) {
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.has_t()) found.push_back(attribute.mutable_t());
    if (attribute.has_sparse_tensor()) collect(*attribute.mutable_sparse_tensor(), found);
    if (attribute.has_g()) collect(*attribute.mutable_g(), found);
    for (onnx::TensorProto& tensor : *attribute.mutable_tensors()) found.push_back(&tensor);
    for (onnx::GraphProto& graph : *attribute.mutable_graphs()) collect(graph, found);
  }
}

void collect(onnx::GraphProto& graph, Tensors& found) {
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) found.push_back(&tensor);
  for (onnx::SparseTensorProto& sparse : *graph.mutable_sparse_initializer()) collect(sparse, found);
  for (onnx::NodeProto& node : *graph.mutable_node()) collect(node, found);
}

Tensors external_tensors(onnx::ModelProto& model) {
  Tensors found;
  collect(*model.mutable_graph(), found);
  for (onnx::FunctionProto& function : *model.mutable_functions()) {
    for (onnx::NodeProto& node : *function.mutable_node()) collect(node, found);
  }
  std::erase_if(found,
                [](const auto* tensor) { return tensor->data_location() != onnx::TensorProto::EXTERNAL; });
  return found;
}

/// Adds the entry, empty, if there is none.
std::string& entry_of(onnx::TensorProto& tensor, const std::string& key) {
  for (onnx::StringStringEntryProto& entry : *tensor.mutable_external_data()) {
    if (entry.key() == key) return *entry.mutable_value();
  }
  onnx::StringStringEntryProto& added = *tensor.add_external_data();
  added.set_key(key);
  return *added.mutable_value();
}

/// A source that is a link may take its data from the folder that the link leads to, which the target cannot.
bool shares_data(const fs::path& source, const fs::path& target) {
  std::error_code error;
  return !fs::is_symlink(source, error) && fs::equivalent(fs::absolute(source, error).parent_path(),
                                                          fs::absolute(target, error).parent_path(), error);
}

/// Joins the tensors' files into one, and makes the tensors refer to that.
std::string gather_data(const Tensors& tensors, const fs::path& source, const std::string& location) {
  ExternalData files(source);
  std::string data;
  std::map<std::string, std::size_t> starts;
  for (onnx::TensorProto* tensor : tensors) {
    const Region file = files.read(entry_of(*tensor, "location"));
    const auto [start, is_new] =
        starts.try_emplace(entry_of(*tensor, "location"), round_up(std::ssize(data), kPageSize));
    if (is_new) {
      data.resize(start->second + file.size());
      file.read(std::as_writable_bytes(std::span(data)).last(file.size()));
    }
    std::string& offset_text = entry_of(*tensor, "offset");
    std::size_t offset = 0;
    std::from_chars(offset_text.data(), offset_text.data() + offset_text.size(), offset);
    offset_text = std::to_string(start->second + offset);
    std::string& length = entry_of(*tensor, "length");
    if (length.empty()) length = std::to_string(file.size() - offset);
    entry_of(*tensor, "location") = location;
  }
  return data;
}

ModelFiles annotate(const fs::path& source, const ShapeReport& shapes, const fs::path& target) {
  const Region file(source);
  std::optional<std::string> binary = binary_from_text(file);
  if (!binary) binary = file.text();
  onnx::ModelProto model;
  if (!parse_whole(std::as_bytes(std::span(*binary)), model))
    invalid_model("Protobuf cannot read the model whole");
  write_shapes(shapes, *model.mutable_graph());
  ModelFiles files;
  if (const Tensors tensors = external_tensors(model); !tensors.empty() && !shares_data(source, target)) {
    files.data_path = target.string() + ".data";
    files.data = gather_data(tensors, source, files.data_path.filename().string());
  }
  if (!model.SerializeToString(&files.model))
    fail(ErrorKind::LimitExceeded, "with its shapes the model is over 2 GiB");
  return files;
}

}  // namespace
}  // namespace loader

ModelFiles with_shapes(const std::filesystem::path& source, const ShapeReport& shapes,
                       const std::filesystem::path& target) {
  const GuestScope guest;
  try {
    return loader::annotate(source, shapes, target);
  } catch (...) {
    rethrow_current_in(source.string());
  }
}

}  // namespace sardonyx
