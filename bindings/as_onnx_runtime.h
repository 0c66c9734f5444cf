// How ONNX Runtime loads and describes a model, where that is not how the library does.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "sardonyx/error.h"
#include "sardonyx/model.h"

namespace sardonyx::bindings {

using SymbolSizes = std::map<std::string, std::int64_t>;

/// Programs export to one path again and again, which ONNX Runtime's sessions survive. A larger model's
/// weights stay in the file until they are packed, so that they are not held twice.
inline Model load_file(const std::filesystem::path& path, LoadOptions options) {
  constexpr std::uintmax_t kLargestToCopy = 16 << 20;
  std::error_code reported_by_the_load;
  options.copy_weights = std::filesystem::file_size(path, reported_by_the_load) <= kLargestToCopy;
  return Model::load(path, options);
}

/// Null if none has the name.
inline const ValueInfo* find_named(const std::vector<ValueInfo>& values, std::string_view name) {
  const auto found = std::ranges::find(values, name, &ValueInfo::name);
  return found != values.end() ? &*found : nullptr;
}

inline std::vector<ValueInfo> with_sizes(std::vector<ValueInfo> values, const SymbolSizes& dims) {
  for (ValueInfo& value : values) {
    if (!value.shape) continue;
    for (Dimension& dimension : *value.shape) {
      const auto given = dims.find(dimension.expression);
      if (!dimension.size && given != dims.end()) dimension = {given->second};
    }
  }
  return values;
}

/// Up to IR version 3 every initializer had to be listed as an input, so that says nothing.
inline std::vector<ValueInfo> overridable_inputs(const Model& model) {
  return model.metadata().ir_version > 3 ? model.optional_inputs() : std::vector<ValueInfo>();
}

namespace detail {

inline std::set<std::string> symbols_of(const std::vector<ValueInfo>& values) {
  std::set<std::string> symbols;
  for (const ValueInfo& value : values) {
    if (!value.shape) continue;
    for (const Dimension& dimension : *value.shape) {
      if (!dimension.size && !dimension.expression.empty()) symbols.insert(dimension.expression);
    }
  }
  return symbols;
}

/// Empty if the sizes contradict each other. A run reports that, if it meets it.
inline std::vector<ValueInfo> inferred_values(const Model& model, const ShapeQuery& query) {
  try {
    return model.infer_shapes(query).values;
  } catch (const Error&) {
    return {};
  }
}

inline Dimension size_in(const std::vector<ValueInfo>& values, std::string_view name, std::size_t axis) {
  const ValueInfo* found = find_named(values, name);
  return found != nullptr && found->shape && axis < found->shape->size() ? (*found->shape)[axis]
                                                                         : Dimension();
}

inline void forget_sizes_that_differ(std::vector<ValueInfo>& values, const std::vector<ValueInfo>& others) {
  for (ValueInfo& value : values) {
    for (std::size_t axis = 0; value.shape && axis < value.shape->size(); ++axis) {
      Dimension& dimension = (*value.shape)[axis];
      if (dimension.size != size_in(others, value.name, axis).size) dimension = {};
    }
  }
}

/// Exporters leave stale sizes on outputs, and inference carries those back to the inputs and on to the rest.
/// So where it fixes an input's size and the operators allow another, what follows from that is dropped.
inline std::vector<ValueInfo> inferred_outputs(const Model& model, const ShapeQuery& query) {
  const std::vector<ValueInfo> inferred = inferred_values(model, query);
  std::vector<ValueInfo> outputs;
  for (const ValueInfo& output : model.outputs()) {
    if (const ValueInfo* found = find_named(inferred, output.name)) outputs.push_back(*found);
  }
  std::set<std::string> tried;
  for (const ValueInfo& input : with_sizes(model.inputs(), query.dims)) {
    for (std::size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
      const Dimension& declared = (*input.shape)[axis];
      const Dimension found = size_in(inferred, input.name, axis);
      if (declared.size || !found.size) continue;
      if (!declared.expression.empty() && !tried.insert(declared.expression).second) continue;
      ShapeQuery other = query;
      other.shapes[input.name].resize(input.shape->size());
      // A multiple still divides as the model needs.
      other.shapes[input.name][axis] = {*found.size <= INT32_MAX ? std::max<std::int64_t>(*found.size * 2, 1)
                                                                 : 1};
      const std::vector<ValueInfo> otherwise = inferred_values(model, other);
      if (!otherwise.empty()) forget_sizes_that_differ(outputs, otherwise);
    }
  }
  return outputs;
}

/// Callers know a size as a number or as a symbol of the inputs, never as an expression.
inline void complete(ValueInfo& declared, const ValueInfo& inferred, const std::set<std::string>& symbols) {
  if (declared.type.kind == ValueKind::Unknown) declared.type = inferred.type;
  if (!inferred.shape) return;
  if (!declared.shape) declared.shape.emplace(inferred.shape->size());
  if (declared.shape->size() != inferred.shape->size()) return;
  for (std::size_t axis = 0; axis < declared.shape->size(); ++axis) {
    Dimension& dimension = (*declared.shape)[axis];
    const Dimension& found = (*inferred.shape)[axis];
    const bool gives_a_name = dimension.expression.empty() && symbols.contains(found.expression);
    if (!dimension.size && (found.size || gives_a_name)) dimension = found;
  }
}

}  // namespace detail

/// As declared, with what inference adds: programs read the number of classes, say, from here.
inline std::vector<ValueInfo> completed_outputs(const Model& model, const SymbolSizes& dims) {
  const auto is_fixed = [](const Dimension& dimension) { return dimension.size.has_value(); };
  const auto is_complete = [&](const ValueInfo& value) {
    if (value.type.kind != ValueKind::Tensor) return value.type.kind != ValueKind::Unknown;
    return value.shape && std::ranges::all_of(*value.shape, is_fixed);
  };
  std::vector<ValueInfo> outputs = with_sizes(model.outputs(), dims);
  if (std::ranges::all_of(outputs, is_complete)) return outputs;

  const std::set<std::string> symbols = detail::symbols_of(model.inputs());
  ShapeQuery query{.dims = dims};
  std::erase_if(query.dims, [&](const auto& given) { return !symbols.contains(given.first); });
  const std::vector<ValueInfo> inferred = detail::inferred_outputs(model, query);
  for (ValueInfo& output : outputs) {
    if (const ValueInfo* found = find_named(inferred, output.name)) detail::complete(output, *found, symbols);
  }
  return outputs;
}

}  // namespace sardonyx::bindings
