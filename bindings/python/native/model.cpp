#include "sardonyx/model.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <span>
#include <variant>

#include "bindings/as_onnx_runtime.h"
#include "bindings/python/native/bindings.h"
#include "bindings/python/native/gil.h"
#include "bindings/python/native/values.h"
#include "sardonyx/inspection.h"

namespace nb = nanobind;

namespace sardonyx::python {
namespace {

/// A number, a symbol or an expression, or else None.
using Size = std::optional<std::variant<std::int64_t, std::string>>;

Size to_size(const Dimension& dimension) {
  if (dimension.size) return *dimension.size;
  return dimension.expression.empty() ? Size() : dimension.expression;
}

Dimension to_dimension(const Size& size) {
  if (!size) return {};
  if (const auto* const symbol = std::get_if<std::string>(&*size)) return {.expression = *symbol};
  return {.size = std::get<std::int64_t>(*size)};
}

std::optional<std::vector<Size>> sizes_of(const ValueInfo& info) {
  if (!info.shape) return {};
  std::vector<Size> sizes;
  for (const Dimension& dimension : *info.shape) sizes.push_back(to_size(dimension));
  return sizes;
}

std::span<const std::byte> span_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

Model load(const nb::object& source, const std::map<std::string, nb::bytes>& external_data,
           const std::filesystem::path& folder, const std::map<std::string, nb::object>& initializers) {
  Borrowed borrowed;
  LoadOptions options;
  for (const auto& [name, array] : initializers)
    options.initializers[name] = to_value(name, array, borrowed).tensor();
  options.external_data_folder = folder;
  for (const auto& [location, content] : external_data) options.external_data[location] = span_of(content);
  if (nb::isinstance<nb::bytes>(source)) {
    const std::span<const std::byte> bytes = span_of(nb::borrow<nb::bytes>(source));
    const ReleasedGil released;
    return Model::load(bytes, options);
  }
  const auto path = nb::cast<std::filesystem::path>(source);
  const ReleasedGil released;
  return bindings::load_file(path, std::move(options));
}

ShapeReport infer_shapes(const Model& model, const std::map<std::string, std::vector<Size>>& shapes,
                         const std::map<std::string, std::int64_t>& dims) {
  ShapeQuery query{.dims = dims};
  for (const auto& [name, sizes] : shapes) {
    std::vector<Dimension>& shape = query.shapes[name];
    for (const Size& size : sizes) shape.push_back(to_dimension(size));
  }
  return model.infer_shapes(query);
}

nb::dict metadata_of(const Model& model) {
  const Metadata metadata = model.metadata();
  nb::dict properties, fields;
  for (const auto& [key, value] : metadata.properties) properties[to_text(key)] = to_text(value);
  fields["producer_name"] = to_text(metadata.producer);
  fields["graph_name"] = to_text(metadata.graph_name);
  fields["graph_description"] = to_text(metadata.graph_description);
  fields["domain"] = to_text(metadata.domain);
  fields["description"] = to_text(metadata.description);
  fields["version"] = metadata.version;
  fields["custom_metadata_map"] = properties;
  return fields;
}

nb::tuple copy_for(const std::filesystem::path& source, const std::filesystem::path& target) {
  const ModelFiles files = with_shapes(source, {}, target);
  return nb::make_tuple(nb::bytes(files.model.data(), files.model.size()), files.data_path.string(),
                        nb::bytes(files.data.data(), files.data.size()));
}

void bind_descriptions(nb::module_& module) {
  nb::enum_<ValueKind>(module, "ValueKind")
      .value("unknown", ValueKind::Unknown)
      .value("tensor", ValueKind::Tensor)
      .value("sequence", ValueKind::Sequence)
      .value("map", ValueKind::Map);
  nb::class_<ValueInfo>(module, "ValueInfo")
      .def_ro("name", &ValueInfo::name)
      .def_prop_ro("kind", [](const ValueInfo& info) { return info.type.kind; })
      .def_prop_ro("element", [](const ValueInfo& info) { return static_cast<int>(info.type.element); })
      .def_prop_ro("key", [](const ValueInfo& info) { return static_cast<int>(info.type.key); })
      .def_prop_ro("optional", [](const ValueInfo& info) { return info.type.optional; })
      .def_prop_ro("shape", sizes_of);
  nb::class_<StatePair>(module, "StatePair")
      .def(nb::init<std::string, std::string>())
      .def_ro("output", &StatePair::output)
      .def_ro("input", &StatePair::input);
  nb::class_<ShapeReport>(module, "ShapeReport")
      .def_ro("values", &ShapeReport::values)
      .def_ro("conditions", &ShapeReport::conditions)
      .def_ro("data_bounds", &ShapeReport::data_bounds)
      .def_ro("unknown_because", &ShapeReport::unknown_because)
      .def_ro("warnings", &ShapeReport::warnings);
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_descriptions(module);
  nb::enum_<Backend>(module, "Backend")
      .value("auto", Backend::Auto)
      .value("reference", Backend::Reference)
      .value("onednn", Backend::OneDnn);
  nb::enum_<Precision>(module, "Precision").value("full", Precision::Full).value("fast", Precision::Fast);
  const nb::class_<Program> program(module, "Program");

  const nb::call_guard<ReleasedGil> without_gil;
  nb::class_<Model>(module, "Model")
      .def_static("load", load)
      .def("inputs", &Model::inputs)
      .def("optional_inputs", &Model::optional_inputs)
      .def("overridable_inputs", bindings::overridable_inputs)
      .def("outputs", &Model::outputs)
      .def("completed_outputs", bindings::completed_outputs, without_gil)
      .def("state_pairs", &Model::state_pairs)
      .def("metadata", metadata_of)
      .def(
          "operators", [](const Model& model) { return inspect(model).operators; }, without_gil)
      .def("infer_shapes", infer_shapes, without_gil)
      .def(
          "compile",
          [](const Model& model, Backend backend, int threads, Precision precision) {
            return model.compile({.backend = backend, .threads = threads, .precision = precision});
          },
          without_gil);
  module.def("copy_for", copy_for);
}

}  // namespace sardonyx::python
