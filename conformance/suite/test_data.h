// ONNX's test-data layout. A case is a folder like this:
//
//   test_add/model.onnx
//   test_add/test_data_set_0/input_0.pb, input_1.pb, output_0.pb
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sardonyx/model.h"

namespace sardonyx::conformance {

struct Case {
  /// The folder's own name.
  std::string name;
  std::filesystem::path folder;
};

/// `root` itself if it is a case, else the cases below it at any depth, sorted.
std::vector<Case> find_cases(const std::filesystem::path& root);

/// `model.onnx`, or else the folder's only `.onnx` file.
std::filesystem::path find_model(const Case& test);

/// Sorted. Throws when there is none.
std::vector<std::filesystem::path> find_data_sets(const Case& test);

/// Each value has the name of the model's input or output that it is for, and they are in the model's order.
struct DataSet {
  std::vector<NamedValue> inputs;
  std::vector<NamedValue> outputs;
};

/// A file is for the input or output whose name it holds. The other files fill those that are left, in order.
DataSet read_data_set(const std::filesystem::path& folder, const Model& model);

}  // namespace sardonyx::conformance
