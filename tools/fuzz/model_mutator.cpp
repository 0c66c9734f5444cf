// Changes to single bytes mostly break a message's framing, and never reach an operator. So most of the time
// this changes one field of the parsed model instead.
#include <onnx/defs/schema.h>
#include <onnx/onnx_pb.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "ops/registry.h"
#include "tools/random_graphs/dice.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's own
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace sardonyx::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using random_graphs::Dice;

class Mutator {
 public:
  Mutator(onnx::ModelProto& model, unsigned seed) : dice_(seed) { collect(model); }

  void mutate() {
    if (!nodes_.empty() && dice_.chance(0.1)) return add_attribute(*dice_.one_of(nodes_));
    const auto [message, field] = dice_.one_of(fields_);
    mutate(message, field);
    auto* tensor = google::protobuf::DynamicCastMessage<onnx::TensorProto>(message);
    if (tensor != nullptr && tensor->has_raw_data() && dice_.chance(0.9)) fit_data(*tensor);
  }

  bool has_fields() const { return !fields_.empty(); }

 private:
  void mutate(Message* message, const FieldDescriptor* field) {
    const google::protobuf::Reflection& access = *message->GetReflection();
    if (!field->is_repeated())
      return dice_.chance(0.05) ? access.ClearField(message, field) : change(*message, field, -1);
    const int size = access.FieldSize(*message, field), index = static_cast<int>(dice_.between(0, size - 1));
    if (dice_.chance(0.15)) {
      access.SwapElements(message, field, index, size - 1);
      return access.RemoveLast(message, field);
    }
    change(*message, field, dice_.chance(0.15) ? size : index);
  }

  // Otherwise a new shape or type would get no further than the loader.
  static void fit_data(onnx::TensorProto& tensor) {
    constexpr double kMostBytes = 2048;
    if (tensor.data_type() <= 0 || tensor.data_type() > onnx::TensorProto::DataType_MAX) return;
    double bytes = element_bits(static_cast<ElementType>(tensor.data_type())) / 8.0;
    for (const int64_t size : tensor.dims()) bytes *= static_cast<double>(size);
    if (bytes >= 0 && bytes <= kMostBytes)
      tensor.mutable_raw_data()->resize(static_cast<std::size_t>(std::ceil(bytes)));
  }

  void add_attribute(onnx::NodeProto& node) {
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op_type(), node.domain());
    if (schema == nullptr || schema->attributes().empty()) return;
    const auto& known =
        std::next(schema->attributes().begin(), dice_.between(0, std::ssize(schema->attributes()) - 1))
            ->second;
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(known.name);
    attribute.set_type(known.type);
    if (known.type == onnx::AttributeProto::INT) attribute.set_i(integer());
    if (known.type == onnx::AttributeProto::FLOAT) attribute.set_f(real());
    for (int64_t count = dice_.between(1, 4); known.type == onnx::AttributeProto::INTS && count > 0; --count)
      attribute.add_ints(integer());
  }

  void collect(Message& message) {
    const google::protobuf::Reflection& access = *message.GetReflection();
    if (auto* node = google::protobuf::DynamicCastMessage<onnx::NodeProto>(&message)) nodes_.push_back(node);
    std::vector<const FieldDescriptor*> present;
    access.ListFields(message, &present);
    for (const FieldDescriptor* field : present) {
      // Numbers decide the most, and names the least.
      const bool is_number =
          field->cpp_type() == FieldDescriptor::CPPTYPE_INT64 || field->name() == "raw_data";
      fields_.insert(fields_.end(), is_number ? 5 : 1, {&message, field});
      if (field->name() == "name" && field->cpp_type() == FieldDescriptor::CPPTYPE_STRING)
        names_.push_back(access.GetString(message, field));
      if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) continue;
      if (!field->is_repeated()) collect(*access.MutableMessage(&message, field));
      for (int i = 0; field->is_repeated() && i < access.FieldSize(message, field); ++i)
        collect(*access.MutableRepeatedMessage(&message, field, i));
    }
  }

  int64_t integer() {
    if (dice_.chance(0.6)) return dice_.between(-3, 5);
    if (dice_.coin()) return dice_.between(0, 28);
    const int64_t huge =
        (std::numeric_limits<int64_t>::max() >> dice_.pick({0, 0, 1, 2, 23, 31, 32, 33, 47})) - dice_.flag();
    return dice_.chance(0.3) ? -huge - 1 : huge;
  }

  float real() {
    using Limits = std::numeric_limits<float>;
    return dice_.pick({0.F, 1.F, -1.F, 0.5F, 3.F, 1e-30F, 3e9F, 1e19F, Limits::max(), Limits::infinity(),
                       -Limits::infinity(), Limits::quiet_NaN()});
  }

  template <class Number>
  void overwrite_one(std::string& bytes, Number number) {
    const auto count = static_cast<int64_t>(bytes.size() / sizeof number);
    if (count > 0) std::memcpy(&bytes[dice_.between(0, count - 1) * sizeof number], &number, sizeof number);
  }

  std::string text(const FieldDescriptor* field, std::string old) {
    if (field->name() == "op_type") {
      const std::string_view name = dice_.one_of(ops::definitions()).name();
      return std::string(name.substr(name.rfind('.') + 1));
    }
    if (field->name() == "raw_data") {
      dice_.chance(0.6) ? overwrite_one(old, integer()) : overwrite_one(old, real());
      return old;
    }
    if (field->type() != FieldDescriptor::TYPE_BYTES) return dice_.one_of(names_);
    const std::size_t size = old.size();
    old.resize(size + 8);
    old.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(old.data()), size, old.size()));
    return old;
  }

  // `index` is -1 for a field that is not repeated, and its size for a new element.
  void change(Message& message, const FieldDescriptor* field, int index) {
    using Access = google::protobuf::Reflection;
    const Access& access = *message.GetReflection();
    const bool is_new = index >= 0 && index == access.FieldSize(message, field);
    const auto write = [&](auto set, auto set_element, auto add, auto value) {
      if (is_new) return (access.*add)(&message, field, value);
      index < 0 ? (access.*set)(&message, field, value)
                : (access.*set_element)(&message, field, index, value);
    };
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT64:
        return write(&Access::SetInt64, &Access::SetRepeatedInt64, &Access::AddInt64, integer());
      case FieldDescriptor::CPPTYPE_INT32:
        return write(&Access::SetInt32, &Access::SetRepeatedInt32, &Access::AddInt32,
                     static_cast<int>(dice_.between(0, 27)));
      case FieldDescriptor::CPPTYPE_FLOAT:
        return write(&Access::SetFloat, &Access::SetRepeatedFloat, &Access::AddFloat, real());
      case FieldDescriptor::CPPTYPE_STRING:
        if (is_new) return access.AddString(&message, field, dice_.one_of(names_));
        if (index < 0)
          return access.SetString(&message, field, text(field, access.GetString(message, field)));
        return access.SetRepeatedString(&message, field, index,
                                        text(field, access.GetRepeatedString(message, field, index)));
      case FieldDescriptor::CPPTYPE_MESSAGE:
        if (is_new)
          access.AddMessage(&message, field)->CopyFrom(access.GetRepeatedMessage(message, field, 0));
        return;
      default: return;
    }
  }

  Dice dice_;
  std::vector<std::pair<Message*, const FieldDescriptor*>> fields_;
  std::vector<onnx::NodeProto*> nodes_;
  std::vector<std::string> names_{""};
};

}  // namespace
}  // namespace sardonyx::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  onnx::ModelProto model;
  if (seed % 6 == 0 || !model.ParseFromArray(data, static_cast<int>(size)))
    return LLVMFuzzerMutate(data, size, max_size);
  if (sardonyx::fuzz::Mutator mutator(model, seed); mutator.has_fields()) mutator.mutate();
  if (model.ByteSizeLong() > max_size || !model.SerializeToArray(data, static_cast<int>(max_size)))
    return LLVMFuzzerMutate(data, size, max_size);
  return model.ByteSizeLong();
}
