#include "conformance/test_support.h"

#include <numeric>
#include <random>

#include "conformance/suite/compare.h"
#include "core/convert.h"
#include "ops/registry.h"
#include "runtime/model_access.h"

namespace sardonyx::test {

Tensor tensor(ElementType type, Shape shape, const std::vector<double>& values) {
  return make_tensor<double>(type, std::move(shape), values);
}

Tensor f32(Shape shape, const std::vector<double>& values) {
  return tensor(ElementType::Float32, std::move(shape), values);
}

Tensor i64(Shape shape, const Ints& values) { return {std::move(shape), values}; }

Tensor ints(const Ints& values) { return i64({std::ssize(values)}, values); }

Tensor strings(Shape shape, const Strings& values) { return {std::move(shape), values}; }

Tensor ramp(Shape shape) {
  Floats values(element_count(shape));
  std::iota(values.begin(), values.end(), 1.0F);
  return {std::move(shape), values};
}

Tensor random(Shape shape, unsigned seed, float low, float high) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> uniform(low, high);
  Floats values(element_count(shape));
  for (float& value : values) value = uniform(engine);
  return {std::move(shape), values};
}

testing::AssertionResult close(const Value& actual, const Value& expected, double relative, double absolute) {
  const auto difference = conformance::first_difference(actual, expected, {relative, absolute});
  return difference ? testing::AssertionFailure() << *difference : testing::AssertionSuccess();
}

testing::AssertionResult fails_with(std::string_view text, FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(text) != std::string_view::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message was: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

Model model_of(const GraphBuilder& builder) {
  LoadedModel loaded{.source = "test model", .graph = builder.build()};
  ops::parse_operations(loaded.graph);
  return ModelAccess::wrap(std::move(loaded));
}

std::vector<Value> run(const GraphBuilder& builder, const std::vector<Value>& inputs, Backend backend) {
  const Model model = model_of(builder);
  const std::vector<ValueInfo> declared = model.inputs();
  std::vector<NamedValue> named;
  named.reserve(inputs.size());
  for (const Value& input : inputs) named.push_back({declared.at(named.size()).name, input});
  std::vector<Value> outputs;
  for (const NamedValue& output : model.compile({.backend = backend}).session().run(named)) {
    outputs.push_back(output.value);
  }
  return outputs;
}

std::string inferred(const GraphBuilder& builder, ValueId value) {
  const std::string name = builder.build().name_of(value);
  for (const ValueInfo& info : model_of(builder).infer_shapes().values) {
    if (info.name == name) return info.shape ? to_string(*info.shape) : "unknown rank";
  }
  return "no such value";
}

Op Op::opset(int version) const {
  Op copy = *this;
  copy.opset_ = version;
  return copy;
}

std::vector<Value> Op::run(const std::vector<Value>& inputs, int output_count) const {
  GraphBuilder builder(opset_);
  std::vector<ValueId> ports;
  std::vector<Value> given;
  for (const Value& input : inputs) {
    ports.push_back(input.has_value() ? builder.input_like("x" + std::to_string(ports.size()), input)
                                      : kAbsent);
    if (input.has_value()) given.push_back(input);
  }
  for (const ValueId output : builder.node_with_outputs(output_count, name_, ports, attributes_)) {
    builder.output(output);
  }
  return test::run(builder, given);
}

}  // namespace sardonyx::test
