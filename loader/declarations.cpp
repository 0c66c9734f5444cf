#include "loader/declarations.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/shape.h"
#include "core/type_set.h"

namespace sardonyx::loader {
namespace {

ElementType declared_element_type(int code) {
  return code == onnx::TensorProto::UNDEFINED ? ElementType::Undefined : element_type_from_code(code);
}

// Exporters write -1, "?" and "None" for a size that they do not know, and mean no two of them to be equal.
Dimension read_dimension(const onnx::TensorShapeProto::Dimension& proto) {
  if (proto.has_dim_value() && proto.dim_value() >= 0) return {.size = proto.dim_value()};
  const std::string& symbol = proto.dim_param();
  return {.expression = symbol == "?" || symbol == "None" || symbol == "-1" ? "" : symbol};
}

template <class TensorType>
ValueInfo read_tensor_type(const TensorType& proto) {
  ValueInfo info{.type = {.kind = ValueKind::Tensor, .element = declared_element_type(proto.elem_type())}};
  if (proto.has_shape()) {
    require_rank_within_limit(proto.shape().dim_size());
    info.shape.emplace();
    for (const auto& dimension : proto.shape().dim()) info.shape->push_back(read_dimension(dimension));
  }
  return info;
}

ValueInfo read_sequence_type(const onnx::TypeProto::Sequence& proto) {
  ValueInfo info = read_type(proto.elem_type());
  if (info.type.kind == ValueKind::Sequence || info.type.optional) return {};
  info.type.kind = ValueKind::Sequence;
  return info;
}

ValueInfo read_map_type(const onnx::TypeProto::Map& proto) {
  if (!proto.value_type().has_tensor_type()) return {};
  return {.type = {.kind = ValueKind::Map,
                   .element = declared_element_type(proto.value_type().tensor_type().elem_type()),
                   .key = declared_element_type(proto.key_type())}};
}

}  // namespace

Opsets read_opsets(const Repeated<onnx::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const auto& entry : imports) {
    if (entry.version() < 0 || !std::in_range<int>(entry.version())) {
      invalid_model("domain \"{}\" is imported with opset {}, which cannot exist", entry.domain(),
                    entry.version());
    }
    int& version = opsets[std::string(normalized_domain(entry.domain()))];
    version = std::max(version, static_cast<int>(entry.version()));
  }
  return opsets;
}

ValueInfo read_type(const onnx::TypeProto& proto) {
  switch (proto.value_case()) {
    case onnx::TypeProto::kTensorType: return read_tensor_type(proto.tensor_type());
    case onnx::TypeProto::kSparseTensorType: return read_tensor_type(proto.sparse_tensor_type());
    case onnx::TypeProto::kSequenceType: return read_sequence_type(proto.sequence_type());
    case onnx::TypeProto::kMapType: return read_map_type(proto.map_type());
    case onnx::TypeProto::kOptionalType: {
      ValueInfo info = read_type(proto.optional_type().elem_type());
      info.type.optional = true;
      return info;
    }
    default: return {};
  }
}

}  // namespace sardonyx::loader
