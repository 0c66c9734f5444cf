// These tests are linked with ONNX Runtime, and run on its library and on ours. The suites whose names start
// with Sardonyx run only on ours.
#pragma once

#include <gtest/gtest.h>
#include <onnxruntime_cxx_api.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace sardonyx::c_api::testing {

using Sizes = std::vector<std::int64_t>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;

/// y = x + w and z = -x, where w is [10, 20] unless it is given.
inline constexpr char kAddAndNegate[] = R"(
  pair (float[rows, 2] x, float[2] w = {10, 20}) => (float[rows, 2] y, float[rows, 2] z) {
    y = Add(x, w)
    z = Neg(x)
  })";

inline const OrtApi& api() { return Ort::GetApi(); }
Ort::Env& environment();

/// The bytes of a model in ONNX's text syntax. A graph alone gets a header.
std::string model_bytes(const std::string& text);
/// y = x + w, where w is 64 floats in the file "weights.bin".
std::string model_with_external_data();
/// y = x + w, where w is in the model as bytes, which can be read in place.
std::string model_with_raw_data(const Floats& w);
Ort::Session session_of(const std::string& text, const Ort::SessionOptions& options = {});
std::vector<Ort::Value> run(Ort::Session& session, const std::vector<const char*>& input_names,
                            const std::vector<const OrtValue*>& inputs,
                            const std::vector<const char*>& output_names);

/// Takes the status over.
OrtErrorCode code_of(OrtStatus* status);
/// Of the exception that it throws.
OrtErrorCode code_of(const std::function<void()>& action);

template <class T>
Ort::Value tensor(const Sizes& shape, const std::vector<T>& elements) {
  Ort::Value value =
      Ort::Value::CreateTensor<T>(Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size());
  std::copy(elements.begin(), elements.end(), value.GetTensorMutableData<T>());
  return value;
}
Ort::Value strings(const std::vector<const char*>& texts);
Ort::Value view(Floats& elements, const Sizes& shape);

template <class T = float>
std::vector<T> elements_of(const Ort::Value& value) {
  const T* first = value.GetTensorData<T>();
  return std::vector<T>(first, first + value.GetTensorTypeAndShapeInfo().GetElementCount());
}
Strings strings_of(const Ort::Value& value);
Ort::Value part_of(const Ort::Value& value, int index);

/// Such as "sequence(map(8, tensor(1)))" or "tensor(1 rows 2)", with the element types as numbers.
std::string describe(const OrtTypeInfo* info);

/// Counts the blocks that it has given and not got back.
struct CountingAllocator : OrtAllocator {
  CountingAllocator();

  Ort::MemoryInfo memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  int blocks = 0;
};

struct TemporaryFolder {
  TemporaryFolder();
  ~TemporaryFolder();
  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& content) const;

  std::filesystem::path path;
};

}  // namespace sardonyx::c_api::testing
