#include "core/real_parts.h"

#include "core/type_set.h"

namespace sardonyx {

Tensor real_parts(const Tensor& tensor) {
  if (!kComplex.contains(tensor.type())) return tensor;
  Shape shape = tensor.shape();
  shape.push_back(2);
  const auto part = tensor.type() == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64;
  const auto owner = std::make_shared<Tensor>(tensor);
  return {part, std::move(shape), owner->mutable_bytes().data(), owner};
}

}  // namespace sardonyx
