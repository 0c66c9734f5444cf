#pragma once

#include <onnxruntime_c_api.h>

#include <memory>
#include <string>
#include <vector>

#include "sardonyx/tensor.h"
#include "sardonyx/value_info.h"

struct OrtTensorTypeAndShapeInfo {
  ONNXTensorElementDataType element = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  /// -1 where the size is not a number.
  sardonyx::Shape sizes;
  /// One for each size, and empty where it has no name.
  std::vector<std::string> symbols;
  bool has_shape = false;
};

struct OrtSequenceTypeInfo {
  std::shared_ptr<const OrtTypeInfo> element;
};

struct OrtMapTypeInfo {
  ONNXTensorElementDataType key = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  std::shared_ptr<const OrtTypeInfo> value;
};

struct OrtOptionalTypeInfo {
  std::shared_ptr<const OrtTypeInfo> content;
};

/// `kind` says which of the others is set.
struct OrtTypeInfo {
  ONNXType kind = ONNX_TYPE_UNKNOWN;
  OrtTensorTypeAndShapeInfo tensor;
  OrtSequenceTypeInfo sequence;
  OrtMapTypeInfo map;
  OrtOptionalTypeInfo optional;
};

namespace sardonyx::c_api {

/// Undefined for a type that the C API lacks.
ONNXTensorElementDataType to_c(ElementType type);
/// Throws for a number that is no type.
ElementType from_c(ONNXTensorElementDataType type);

OrtTensorTypeAndShapeInfo tensor_info(ElementType type, const Shape& shape);
OrtTypeInfo type_info(const ValueInfo& info);

}  // namespace sardonyx::c_api
