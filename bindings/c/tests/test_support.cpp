#include "bindings/c/tests/test_support.h"

#include <fmt/format.h>
#include <onnx/defs/parser.h>

#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace sardonyx::c_api::testing {
namespace {

onnx::ModelProto parse(const std::string& text) {
  const bool has_header = text[text.find_first_not_of(" \n")] == '<';
  const std::string whole =
      (has_header ? "" : R"(<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]>)") + text;
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser::Parse(model, whole.c_str());
  if (!status.IsOK()) throw std::invalid_argument(status.ErrorMessage());
  return model;
}

}  // namespace

Ort::Env& environment() {
  static Ort::Env env = [] {
    Ort::ThreadingOptions threading;
    threading.SetGlobalIntraOpNumThreads(2).SetGlobalInterOpNumThreads(1).SetGlobalSpinControl(0);
    return Ort::Env(threading, ORT_LOGGING_LEVEL_FATAL, "tests");
  }();
  return env;
}

std::string model_bytes(const std::string& text) { return parse(text).SerializeAsString(); }

std::string model_with_external_data() {
  onnx::ModelProto model = parse("add (float[1] x) => (float[64] y) <float[64] w = {0}> { y = Add(x, w) }");
  onnx::TensorProto& weight = *model.mutable_graph()->mutable_initializer(0);
  weight.clear_float_data();
  weight.set_data_location(onnx::TensorProto::EXTERNAL);
  auto& location = *weight.add_external_data();
  location.set_key("location");
  location.set_value("weights.bin");
  return model.SerializeAsString();
}

std::string model_with_raw_data(const Floats& w) {
  onnx::ModelProto model = parse("add (float[1] x) => (float[N] y) <float[1] w = {0}> { y = Add(x, w) }");
  onnx::TensorProto& weight = *model.mutable_graph()->mutable_initializer(0);
  weight.clear_float_data();
  weight.set_dims(0, std::ssize(w));
  weight.set_raw_data(std::string(reinterpret_cast<const char*>(w.data()), w.size() * sizeof(float)));
  return model.SerializeAsString();
}

Ort::Session session_of(const std::string& text, const Ort::SessionOptions& options) {
  const std::string bytes = model_bytes(text);
  return {environment(), bytes.data(), bytes.size(), options};
}

std::vector<Ort::Value> run(Ort::Session& session, const std::vector<const char*>& input_names,
                            const std::vector<const OrtValue*>& inputs,
                            const std::vector<const char*>& output_names) {
  std::vector<OrtValue*> outputs(output_names.size());
  Ort::ThrowOnError(api().Run(session, nullptr, input_names.data(), inputs.data(), inputs.size(),
                              output_names.data(), output_names.size(), outputs.data()));
  return {outputs.begin(), outputs.end()};
}

OrtErrorCode code_of(OrtStatus* status) {
  return status == nullptr ? ORT_OK : Ort::Status(status).GetErrorCode();
}

OrtErrorCode code_of(const std::function<void()>& action) {
  try {
    action();
    return ORT_OK;
  } catch (const Ort::Exception& exception) {
    return exception.GetOrtErrorCode();
  }
}

Ort::Value strings(const std::vector<const char*>& texts) {
  const std::int64_t count = std::ssize(texts);
  Ort::Value value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), &count, 1,
                                              ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  value.FillStringTensor(texts.data(), texts.size());
  return value;
}

Ort::Value view(Floats& elements, const Sizes& shape) {
  return Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault),
                                  elements.data(), elements.size(), shape.data(), shape.size());
}

Strings strings_of(const Ort::Value& value) {
  Strings texts(value.GetTensorTypeAndShapeInfo().GetElementCount());
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = value.GetStringTensorElement(i);
  return texts;
}

Ort::Value part_of(const Ort::Value& value, int index) {
  return value.GetValue(index, Ort::AllocatorWithDefaultOptions());
}

std::string describe(const OrtTypeInfo* info) {
  const Ort::ConstTypeInfo type(info);
  switch (type.GetONNXType()) {
    case ONNX_TYPE_TENSOR: {
      const auto tensor = type.GetTensorTypeAndShapeInfo();
      std::string text = fmt::format("tensor({}", static_cast<int>(tensor.GetElementType()));
      const Sizes sizes = tensor.GetShape();
      const auto symbols = tensor.GetSymbolicDimensions();
      for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        text += ' ' + (*symbols[axis] != '\0' ? symbols[axis] : std::to_string(sizes[axis]));
      }
      return text + ')';
    }
    case ONNX_TYPE_SEQUENCE:
      return fmt::format("sequence({})", describe(type.GetSequenceTypeInfo().GetSequenceElementType()));
    case ONNX_TYPE_MAP:
      return fmt::format("map({}, {})", static_cast<int>(type.GetMapTypeInfo().GetMapKeyType()),
                         describe(type.GetMapTypeInfo().GetMapValueType()));
    case ONNX_TYPE_OPTIONAL:
      return fmt::format("optional({})", describe(type.GetOptionalTypeInfo().GetOptionalElementType()));
    default: return "unknown";
  }
}

CountingAllocator::CountingAllocator() : OrtAllocator{ORT_API_VERSION} {
  Alloc = [](OrtAllocator* self, std::size_t size) {
    ++static_cast<CountingAllocator*>(self)->blocks;
    return std::malloc(size);
  };
  Free = [](OrtAllocator* self, void* block) {
    --static_cast<CountingAllocator*>(self)->blocks;
    std::free(block);
  };
  Info = [](const OrtAllocator* self) -> const OrtMemoryInfo* {
    return static_cast<const CountingAllocator*>(self)->memory;
  };
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "c_api_XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

std::string TemporaryFolder::write(const std::string& name, const std::string& content) const {
  std::ofstream(path / name, std::ios::binary) << content;
  return path / name;
}

}  // namespace sardonyx::c_api::testing
