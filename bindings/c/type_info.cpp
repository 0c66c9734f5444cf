#include "bindings/c/type_info.h"

#include <algorithm>
#include <array>

#include "bindings/c/entry.h"
#include "bindings/c/table.h"

namespace sardonyx::c_api {
namespace {

// Up to here the C API numbers the types as ONNX does. It took in the later ones in another order.
constexpr int kLastAlike = static_cast<int>(ElementType::Float4E2M1);
constexpr std::array kLaterTypes{ElementType::UInt2, ElementType::Int2, ElementType::Float8E8M0};

OrtTensorTypeAndShapeInfo declared_tensor_info(const ValueInfo& info) {
  OrtTensorTypeAndShapeInfo tensor{.element = to_c(info.type.element), .has_shape = info.shape.has_value()};
  if (!info.shape) return tensor;
  for (const auto& [size, expression] : *info.shape) {
    tensor.sizes.push_back(size.value_or(-1));
    tensor.symbols.push_back(size ? "" : expression);
  }
  return tensor;
}

std::shared_ptr<const OrtTypeInfo> part(ValueInfo info, ValueKind kind) {
  info.type.kind = kind;
  info.type.optional = false;
  return std::make_shared<OrtTypeInfo>(type_info(info));
}

std::size_t count_elements(const Shape& sizes) {
  // The header promises -1 here, but what programs have met is an error.
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }))
    fail(ORT_FAIL, "a size is not known");
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (__builtin_mul_overflow(count, size, &count)) fail(ORT_FAIL, "the number of elements overflows");
  }
  return static_cast<std::size_t>(count);
}

void define_tensor_info(OrtApi& api) {
  using Info = OrtTensorTypeAndShapeInfo;
  api.CreateTensorTypeAndShapeInfo = entry([](Info*& out) { out = new Info; });
  api.ReleaseTensorTypeAndShapeInfo = release;
  api.SetTensorElementType = entry([](Info& info, ONNXTensorElementDataType type) { info.element = type; });
  api.SetDimensions = entry([](Info& info, const int64_t* first, size_t rank) {
    const auto sizes = array_at(first, rank);
    if (std::ranges::any_of(sizes, [](int64_t size) { return size < -1; })) {
      fail(ORT_INVALID_ARGUMENT, "a size must be at least 0, or -1 if it is not known");
    }
    info.sizes.assign(sizes.begin(), sizes.end());
    info.symbols.resize(std::max(rank, info.symbols.size()));
    info.sizes.resize(info.symbols.size(), -1);
    info.has_shape = true;
  });
  api.SetSymbolicDimensions = entry([](Info& info, const char** first, size_t rank) {
    std::vector<std::string> symbols;
    for (const char* symbol : array_at(first, rank)) symbols.emplace_back(text_at(symbol));
    symbols.resize(std::max(rank, info.sizes.size()));
    info.sizes.resize(symbols.size(), -1);
    info.symbols = std::move(symbols);
    info.has_shape = true;
  });

  api.GetTensorElementType =
      entry([](const Info& info, ONNXTensorElementDataType& out) { out = info.element; });
  api.TensorTypeAndShape_HasShape = [](const Info* info) noexcept {
    return info != nullptr && info->has_shape;
  };
  api.GetDimensionsCount = entry([](const Info& info, size_t& out) { out = info.sizes.size(); });
  api.GetDimensions = entry([](const Info& info, int64_t* first, size_t capacity) {
    const auto out = array_at(first, std::min(capacity, info.sizes.size()));
    std::copy_n(info.sizes.begin(), out.size(), out.begin());
  });
  api.GetSymbolicDimensions = entry([](const Info& info, const char** first, size_t capacity) {
    const auto out = array_at(first, std::min(capacity, info.symbols.size()));
    for (std::size_t axis = 0; axis < out.size(); ++axis) out[axis] = info.symbols[axis].c_str();
  });
  api.GetTensorShapeElementCount =
      entry([](const Info& info, size_t& out) { out = count_elements(info.sizes); });
}

}  // namespace

ONNXTensorElementDataType to_c(ElementType type) {
  if (static_cast<int>(type) <= kLastAlike) return static_cast<ONNXTensorElementDataType>(type);
  const auto later = std::ranges::find(kLaterTypes, type);
  if (later == kLaterTypes.end()) return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  return static_cast<ONNXTensorElementDataType>(kLastAlike + 1 + (later - kLaterTypes.begin()));
}

ElementType from_c(ONNXTensorElementDataType type) {
  const auto number = static_cast<int>(type);
  if (number < 1 || number > kLastAlike + std::ssize(kLaterTypes)) {
    fail(ORT_NOT_IMPLEMENTED, "there is no element type {}", number);
  }
  return number <= kLastAlike ? static_cast<ElementType>(number) : kLaterTypes[number - kLastAlike - 1];
}

OrtTensorTypeAndShapeInfo tensor_info(ElementType type, const Shape& shape) {
  return {to_c(type), shape, std::vector<std::string>(shape.size()), true};
}

OrtTypeInfo type_info(const ValueInfo& info) {
  if (info.type.optional) return {.kind = ONNX_TYPE_OPTIONAL, .optional = {part(info, info.type.kind)}};
  switch (info.type.kind) {
    case ValueKind::Tensor: return {.kind = ONNX_TYPE_TENSOR, .tensor = declared_tensor_info(info)};
    case ValueKind::Map:
      return {.kind = ONNX_TYPE_MAP, .map = {to_c(info.type.key), part(info, ValueKind::Tensor)}};
    case ValueKind::Sequence: {
      const bool of_maps = info.type.key != ElementType::Undefined;
      return {.kind = ONNX_TYPE_SEQUENCE,
              .sequence = {part(info, of_maps ? ValueKind::Map : ValueKind::Tensor)}};
    }
    default: return {};
  }
}

void define_type_info(OrtApi& api) {
  define_tensor_info(api);
  api.ReleaseTypeInfo = release;
  api.GetOnnxTypeFromTypeInfo = entry([](const OrtTypeInfo& info, ONNXType& out) { out = info.kind; });
  api.GetDenotationFromTypeInfo = entry([](const OrtTypeInfo&, const char*& denotation, size_t& length) {
    denotation = "";
    length = 0;
  });

  api.CastTypeInfoToTensorInfo = entry([](const OrtTypeInfo& info, const OrtTensorTypeAndShapeInfo*& out) {
    out = info.kind == ONNX_TYPE_TENSOR ? &info.tensor : nullptr;
  });
  api.CastTypeInfoToSequenceTypeInfo = entry([](const OrtTypeInfo& info, const OrtSequenceTypeInfo*& out) {
    out = info.kind == ONNX_TYPE_SEQUENCE ? &info.sequence : nullptr;
  });
  api.CastTypeInfoToMapTypeInfo = entry([](const OrtTypeInfo& info, const OrtMapTypeInfo*& out) {
    out = info.kind == ONNX_TYPE_MAP ? &info.map : nullptr;
  });
  api.CastTypeInfoToOptionalTypeInfo = entry([](const OrtTypeInfo& info, const OrtOptionalTypeInfo*& out) {
    out = info.kind == ONNX_TYPE_OPTIONAL ? &info.optional : nullptr;
  });

  api.GetSequenceElementType =
      entry([](const OrtSequenceTypeInfo& info, OrtTypeInfo*& out) { out = new OrtTypeInfo(*info.element); });
  api.GetMapKeyType =
      entry([](const OrtMapTypeInfo& info, ONNXTensorElementDataType& out) { out = info.key; });
  api.GetMapValueType =
      entry([](const OrtMapTypeInfo& info, OrtTypeInfo*& out) { out = new OrtTypeInfo(*info.value); });
  api.GetOptionalContainedTypeInfo =
      entry([](const OrtOptionalTypeInfo& info, OrtTypeInfo*& out) { out = new OrtTypeInfo(*info.content); });
  // These two come only from the casts above, so they are parts of an OrtTypeInfo and go with it.
  api.ReleaseSequenceTypeInfo = [](OrtSequenceTypeInfo*) {};
  api.ReleaseMapTypeInfo = [](OrtMapTypeInfo*) {};
}

}  // namespace sardonyx::c_api
