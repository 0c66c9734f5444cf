#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "sardonyx/tensor.h"
#include "sardonyx/value_info.h"

namespace sardonyx {

class Value;

/// Tensors of one element type, or maps to values of that type.
struct Sequence {
  ElementType element = ElementType::Undefined;
  std::vector<Value> items;
};

/// Two vectors of one length: `keys[i]` maps to `values[i]`.
struct Map {
  Tensor keys;
  Tensor values;
};

/// What flows along an edge of a graph. An ONNX optional is its content, or else an empty `Value`.
class SARDONYX_API Value {
 public:
  Value();
  Value(const Value& other);
  Value& operator=(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(Value&& other) noexcept;
  ~Value();

  Value(Tensor tensor);
  Value(TensorView view);
  Value(Sequence sequence);
  Value(Map map);

  bool has_value() const { return content_.index() != 0; }
  bool is_tensor() const { return std::holds_alternative<Tensor>(content_); }
  bool is_sequence() const { return std::holds_alternative<SharedSequence>(content_); }
  bool is_map() const { return std::holds_alternative<Map>(content_); }
  ValueType type() const;

  // Each of these throws when the value is of another kind. A temporary hands out copies.
  const Tensor& tensor() const&;
  Tensor& tensor() &;
  Tensor tensor() const&& { return tensor(); }
  const Sequence& sequence() const&;
  Sequence sequence() const&& { return sequence(); }
  /// Moves the items out, unless another value shares them.
  Sequence sequence() &&;
  const Map& map() const&;
  Map map() const&& { return map(); }

  const Shape& shape() const& { return tensor().shape(); }
  Shape shape() const&& { return shape(); }
  template <Element T>
  std::span<const T> data() const& {
    return tensor().data<T>();
  }
  template <Element T>
  void data() const&& = delete;

 private:
  // So that a copy costs the same for any length.
  using SharedSequence = std::shared_ptr<Sequence>;

  std::variant<std::monostate, Tensor, SharedSequence, Map> content_;
};

}  // namespace sardonyx
