#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sardonyx/custom_operator.h"
#include "sardonyx/program.h"
#include "sardonyx/shape_report.h"
#include "sardonyx/value_info.h"

namespace sardonyx {

struct LoadedModel;

struct LoadOptions {
  /// Reads all weights while loading. Otherwise each is read when it is first needed, at the latest by the
  /// end of a program's first run, and if its file has changed by then, that is an `Io` error.
  bool copy_weights = false;
  /// The content of external data files, by the location that the model names. What is needed is copied.
  /// A file that is not here is looked for in `external_data_folder`.
  std::map<std::string, std::span<const std::byte>> external_data;
  std::vector<CustomOperator> operators;
  /// By default the model's own folder. A model that is loaded from bytes has none.
  std::filesystem::path external_data_folder;
  /// Copied in place of the main graph's initializers of these names, whose types and shapes they must have.
  std::map<std::string, Tensor> initializers;
};

/// What the file says about itself.
struct Metadata {
  std::string producer;
  std::string producer_version;
  std::string graph_name;
  std::string description;
  std::int64_t version = 0;
  std::map<std::string, std::string> properties;
  std::string domain;
  std::string graph_description;
  std::int64_t ir_version = 0;
};

/// A parsed ONNX model. Immutable, cheap to copy, and safe to share between threads.
class SARDONYX_API Model {
 public:
  static Model load(const std::filesystem::path& path, const LoadOptions& options = {});
  /// Copies what it needs of `bytes`.
  static Model load(std::span<const std::byte> bytes, const LoadOptions& options = {});

  /// The inputs that a run must be given, as the model declares them.
  std::vector<ValueInfo> inputs() const;
  /// The inputs that have an initializer. A run may be given these too, and then uses the given value.
  std::vector<ValueInfo> optional_inputs() const;
  std::vector<ValueInfo> outputs() const;
  /// What was odd about the file but no reason to refuse it.
  std::vector<std::string> warnings() const;
  Metadata metadata() const;
  /// For `SessionOptions::state`: the pairs that have the usual names, such as `present.0.key` and
  /// `past_key_values.0.key`.
  std::vector<StatePair> state_pairs() const;

  /// This model with the named values of its main graph as its outputs, and only the nodes that they need.
  /// The two share their weights. An input that is no longer needed becomes an optional of any type.
  Model with_outputs(const std::vector<std::string>& names) const;

  /// Works out every value's type and shape without running anything, even if some operators are
  /// unsupported. Throws when the shapes contradict each other.
  ShapeReport infer_shapes(const ShapeQuery& query = {}) const;

  /// Throws, listing them all, when the model has unsupported operators.
  Program compile(const CompileOptions& options = {}) const;

 private:
  friend struct ModelAccess;
  explicit Model(std::shared_ptr<const LoadedModel> loaded) : loaded_(std::move(loaded)) {}

  std::shared_ptr<const LoadedModel> loaded_;
};

}  // namespace sardonyx
