#include "tools/sardonyx/inputs/random_input.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/convert.h"
#include "core/error.h"
#include "core/real_parts.h"
#include "core/run_context.h"
#include "core/type_set.h"
#include "tools/sardonyx/support/numbers.h"
#include "tools/sardonyx/support/suggestion.h"

namespace sardonyx::tools {

ValueInfo with_sizes(ValueInfo input, const ShapeQuery& sizes) {
  if (const auto pinned = sizes.shapes.find(input.name); pinned != sizes.shapes.end())
    input.shape = pinned->second;
  if (!input.shape) return input;
  for (auto& [size, symbol] : *input.shape) {
    if (const auto pinned = sizes.dims.find(symbol); !size && pinned != sizes.dims.end())
      size = pinned->second;
  }
  return input;
}

void require_known_sizes(const std::vector<ValueInfo>& inputs, const ShapeQuery& sizes) {
  std::set<std::string> names;
  std::set<std::string> symbols;
  for (const ValueInfo& input : inputs) {
    names.insert(input.name);
    for (const Dimension& dimension : with_sizes(input, sizes).shape.value_or(std::vector<Dimension>())) {
      if (!dimension.expression.empty()) symbols.insert(dimension.expression);
    }
  }
  for (const auto& [name, shape] : sizes.shapes) {
    if (names.contains(name)) continue;
    invalid_input("--shape: no input is named {:?}{}; the inputs are {}", name,
                  did_you_mean(name, {names.begin(), names.end()}), names);
  }
  for (const auto& [symbol, size] : sizes.dims) {
    if (symbols.contains(symbol)) continue;
    invalid_input("--dim: no input has a size named {:?}{}; the named sizes are {}", symbol,
                  did_you_mean(symbol, {symbols.begin(), symbols.end()}), symbols);
  }
}

RandomInputs::RandomInputs(const Options& options)
    : sizes_(options.sizes), max_memory_(options.max_memory), state_(options.seed) {}

void RandomInputs::learn_sizes(const ValueInfo& input, const Value& given) {
  const auto declared = with_sizes(input, sizes_).shape;
  if (!given.is_tensor() || !declared || declared->size() != given.shape().size()) return;
  for (std::size_t axis = 0; axis < declared->size(); ++axis) {
    const std::string& symbol = (*declared)[axis].expression;
    if (!symbol.empty()) sizes_.dims.emplace(symbol, given.shape()[axis]);
  }
}

void RandomInputs::infer_sizes(const Model& model) {
  const auto is_symbol = [](const Dimension& axis) { return !axis.size && !axis.expression.empty(); };
  std::map<std::string, std::vector<Dimension>> open;
  for (const ValueInfo& input : model.inputs()) {
    const auto declared = with_sizes(input, sizes_).shape;
    if (declared && std::ranges::any_of(*declared, is_symbol)) open[input.name] = *declared;
  }
  if (open.empty()) return;
  try {
    for (const ValueInfo& value : model.infer_shapes().values) {
      const auto declared = open.find(value.name);
      if (declared == open.end() || !value.shape || value.shape->size() != declared->second.size()) continue;
      for (std::size_t axis = 0; axis < value.shape->size(); ++axis) {
        const std::optional<int64_t> size = (*value.shape)[axis].size;
        if (size && is_symbol(declared->second[axis]))
          sizes_.dims.emplace(declared->second[axis].expression, *size);
      }
    }
  } catch (const Error&) {
    return;  // A run trusts no declared shape, so it may work all the same.
  }
}

Value RandomInputs::make(const ValueInfo& input) {
  try {
    const ValueType& type = input.type;
    if (type.key != ElementType::Undefined || type.element == ElementType::Undefined) {
      unsupported("its type is {}", to_string(type));
    }
    const Tensor tensor = make_tensor_of(type.element, shape_of(input));
    if (type.kind == ValueKind::Sequence) return Sequence{type.element, {tensor}};
    return tensor;
  } catch (const Error& error) {
    rethrow_in(fmt::format("cannot make up input \"{}\"", input.name), error);
  }
}

Shape RandomInputs::shape_of(const ValueInfo& input) const {
  const auto declared = with_sizes(input, sizes_).shape;
  if (!declared) invalid_input("the model does not give its shape; use --shape");
  Shape shape;
  for (const Dimension& axis : *declared) shape.push_back(axis.size.value_or(1));
  return shape;
}

Tensor RandomInputs::make_tensor_of(ElementType type, const Shape& shape) {
  Tensor tensor = RunContext(max_memory_).allocate(type, shape);
  if (type == ElementType::String) {
    for (std::string& text : tensor.mutable_data<std::string>())
      text = static_cast<char>('a' + 26 * next_uniform());
    return tensor;
  }
  Tensor reals = real_parts(tensor);
  const bool is_float = compute_type_of(reals.type()) == ElementType::Float64;
  // In blocks, so that a large input does not raise the peak memory that `bench` reports.
  for (int64_t offset = 0; offset < reals.size(); offset += kNumbersInBlock) {
    std::vector<double> values(std::min(kNumbersInBlock, reals.size() - offset));
    for (double& value : values) value = is_float ? next_uniform() : std::round(next_uniform());
    narrow<double>(values, reals, offset);
  }
  return tensor;
}

// SplitMix64, cut to the 24 bits that a float32 holds exactly.
double RandomInputs::next_uniform() {
  std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return std::ldexp(static_cast<double>(bits >> 40), -24);
}

}  // namespace sardonyx::tools
