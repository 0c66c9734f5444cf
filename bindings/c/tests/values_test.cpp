#include <array>
#include <cstring>

#include "bindings/c/tests/test_support.h"

namespace sardonyx::c_api::testing {
namespace {

using Bytes = std::vector<std::uint8_t>;

Ort::MemoryInfo cpu() { return Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault); }

TEST(Tensor, UsesTheCallersMemory) {
  Floats elements{1, 2, 3, 4, 5, 6};
  Ort::Value value = view(elements, {2, 3});
  EXPECT_EQ(value.GetTensorMutableData<float>(), elements.data());
  EXPECT_EQ(&value.At<float>({1, 1}), &elements[4]);
  EXPECT_EQ(value.GetTensorSizeInBytes(), 24U);
  EXPECT_EQ(describe(value.GetTypeInfo()), "tensor(1 2 3)");
  EXPECT_TRUE(value.IsTensor() && value.HasValue() && !value.IsSparseTensor());
  EXPECT_EQ(value.GetTensorMemoryInfo().GetAllocatorType(), OrtArenaAllocator);
}

TEST(Tensor, RefusesWhatDoesNotFit) {
  Floats elements(6);
  EXPECT_EQ(code_of([&] { view(elements, {7}); }), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { view(elements, {-1, 6}); }), ORT_INVALID_ARGUMENT);
  EXPECT_NE(code_of([&] { view(elements, {1LL << 40, 1LL << 40}); }), ORT_OK);
  EXPECT_EQ(code_of([&] { view(elements, {2, 3}).At<float>({2, 0}); }), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { view(elements, {2, 3}).At<float>({1}); }), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { view(elements, {6}).GetCount(); }), ORT_FAIL);
  EXPECT_NE(code_of([&] { view(elements, {6}).GetStringTensorDataLength(); }), ORT_OK);
}

TEST(Tensor, MayBeAScalarOrEmpty) {
  EXPECT_EQ(elements_of(tensor<float>({}, {7})), Floats{7});
  Floats none;
  auto session = session_of(kAddAndNegate);
  EXPECT_EQ(describe(run(session, {"x"}, {view(none, {0, 2})}, {"y"})[0].GetTypeInfo()), "tensor(1 0 2)");
}

TEST(Tensor, TakesMemoryFromTheCallersAllocatorAndGivesItBack) {
  CountingAllocator allocator;
  const Sizes shape{3};
  {
    const Ort::Value allocated = Ort::Value::CreateTensor<float>(&allocator, shape.data(), 1);
    const Ort::Value adopted = Ort::Value::CreateTensor(&allocator, allocator.Alloc(&allocator, 12), 12,
                                                        shape.data(), 1, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
    EXPECT_EQ(allocator.blocks, 2);
  }
  EXPECT_EQ(allocator.blocks, 0);
}

TEST(Tensor, HoldsStrings) {
  Ort::Value value = strings({"one", "", "drei"});
  value.FillStringTensorElement("zwö", 1);
  std::memcpy(value.GetResizedStringTensorElementBuffer(0, 3), "a\0b", 3);
  auto session = session_of("same (string[n] x) => (string[n] y) { y = Identity(x) }");
  const auto outputs = run(session, {"x"}, {value}, {"y"});
  EXPECT_EQ(strings_of(outputs[0]), (Strings{std::string("a\0b", 3), "zwö", "drei"}));

  std::string text(outputs[0].GetStringTensorDataLength(), ' ');
  std::array<std::size_t, 3> offsets{};
  outputs[0].GetStringTensorContent(text.data(), text.size(), offsets.data(), 3);
  EXPECT_EQ(text.substr(3), "zwödrei");
  EXPECT_EQ(offsets, (std::array<std::size_t, 3>{0, 3, 7}));

  EXPECT_EQ(code_of(api().GetStringTensorContent(value, text.data(), 10, offsets.data(), 3)), ORT_FAIL);
  EXPECT_EQ(code_of(api().GetStringTensorContent(value, text.data(), 11, offsets.data(), 2)), ORT_FAIL);
  EXPECT_EQ(code_of(api().GetStringTensorElement(value, 3, 2, text.data())), ORT_FAIL);
  EXPECT_EQ(code_of(api().FillStringTensorElement(value, "x", 3)), ORT_INVALID_ARGUMENT);
  const char* const one = "x";
  EXPECT_EQ(code_of(api().FillStringTensor(value, &one, 1)), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { value.GetTensorSizeInBytes(); }), ORT_INVALID_ARGUMENT);
}

void expect_packed(const std::string& type, ONNXTensorElementDataType number, Bytes packed, Floats values) {
  SCOPED_TRACE(type);
  auto session = session_of(R"(<ir_version: 13, opset_import: ["": 25]> cast ()" + type +
                            "[n] x, float[n] f) => (float[n] y, " + type +
                            "[n] q) { y = Cast<to = 1>(x)  q = CastLike(f, x) }");
  const std::int64_t count = std::ssize(values);
  const Ort::Value x = Ort::Value::CreateTensor(cpu(), packed.data(), packed.size(), &count, 1, number);
  const auto outputs = run(session, {"x", "f"}, {x, view(values, {count})}, {"y", "q"});
  EXPECT_EQ(elements_of(outputs[0]), values);
  EXPECT_EQ(outputs[1].GetTensorTypeAndShapeInfo().GetElementType(), number);
  const auto* first = outputs[1].GetTensorData<std::uint8_t>();
  EXPECT_EQ(Bytes(first, first + outputs[1].GetTensorSizeInBytes()), packed);
}

TEST(Tensor, PacksFourBits) {
  expect_packed("int4", ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4, {0x78, 0x0F}, {-8, 7, -1});
  expect_packed("uint4", ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4, {0x78, 0x0F}, {8, 7, 15});
}

// ONNX Runtime 1.24 mistakes one of these types for the other.
TEST(SardonyxTensor, PacksTwoBits) {
  expect_packed("int2", ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2, {0b11100100, 0b10}, {0, 1, -2, -1, -2});
  expect_packed("uint2", ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2, {0b11100100, 0b10}, {0, 1, 2, 3, 2});
}

TEST(Tensor, HasHalfPrecisionAndBooleans) {
  auto session = session_of("sign (float16[2] x) => (bool[2] y) { y = Cast<to = 9>(x) }");
  const auto outputs = run(session, {"x"}, {tensor<Ort::Float16_t>({2}, {Ort::Float16_t(0.5F), {}})}, {"y"});
  EXPECT_EQ(elements_of<bool>(outputs[0]), (std::vector{true, false}));
}

TEST(Sequence, GoesInAndComesOut) {
  auto session =
      session_of("append (seq(float[n]) s, float[m] x) => (seq(float[k]) t) { t = SequenceInsert(s, x) }");
  std::vector<Ort::Value> items;
  items.push_back(tensor<float>({2}, {1, 2}));
  const Ort::Value sequence = Ort::Value::CreateSequence(items);
  items.clear();
  EXPECT_EQ(describe(session.GetInputTypeInfo(0)), "sequence(tensor(1 n))");

  const auto outputs = run(session, {"s", "x"}, {sequence, tensor<float>({1}, {3})}, {"t"});
  EXPECT_EQ(describe(outputs[0].GetTypeInfo()), "sequence(tensor(1))");
  EXPECT_FALSE(outputs[0].IsTensor());
  ASSERT_EQ(outputs[0].GetCount(), 2U);
  part_of(outputs[0], 0).At<float>({0}) = 9;
  EXPECT_EQ(elements_of(part_of(outputs[0], 0)), (Floats{1, 2}));
  EXPECT_EQ(elements_of(part_of(outputs[0], 1)), Floats{3});
  EXPECT_NE(code_of([&] { part_of(outputs[0], 2); }), ORT_OK);
}

TEST(Sequence, HoldsOneType) {
  std::vector<Ort::Value> items;
  EXPECT_EQ(code_of([&] { Ort::Value::CreateSequence(items); }), ORT_FAIL);
  items.push_back(tensor<float>({1}, {1}));
  items.push_back(tensor<double>({1}, {1}));
  EXPECT_NE(code_of([&] { Ort::Value::CreateSequence(items); }), ORT_OK);
}

TEST(Map, ComesOutInTheOrderOfItsKeys) {
  auto session = session_of(R"(zip (float[n, 3] x) => (seq(map(string, float)) y) {
    y = ai.onnx.ml.ZipMap<classlabels_strings = ["dog", "ant", "cat"]>(x) })");
  EXPECT_EQ(describe(session.GetOutputTypeInfo(0)), "sequence(map(8, tensor(1)))");
  const auto outputs = run(session, {"x"}, {tensor<float>({2, 3}, {1, 2, 3, 4, 5, 6})}, {"y"});
  EXPECT_EQ(describe(outputs[0].GetTypeInfo()), "sequence(map(8, tensor(1)))");
  const Ort::Value second = part_of(outputs[0], 1);
  EXPECT_EQ(second.GetCount(), 2U);
  EXPECT_EQ(strings_of(part_of(second, 0)), (Strings{"ant", "cat", "dog"}));
  EXPECT_EQ(elements_of(part_of(second, 1)), (Floats{5, 6, 4}));
}

TEST(Map, GoesIn) {
  auto session = session_of(R"(spread (map(int64, float) x) => (float[1, 3] y) {
    y = ai.onnx.ml.DictVectorizer<int64_vocabulary = [5, 6, 7]>(x) })");
  const Ort::Value map =
      Ort::Value::CreateMap(tensor<std::int64_t>({3}, {7, 5, 7}), tensor<float>({3}, {1, 2, 3}));
  EXPECT_EQ(describe(map.GetTypeInfo()), "map(7, tensor(1))");
  EXPECT_EQ(elements_of(run(session, {"x"}, {map}, {"y"})[0]), (Floats{2, 0, 1}));
  EXPECT_EQ(code_of([] { Ort::Value::CreateMap(strings({"a"}), tensor<float>({2}, {1, 2})); }), ORT_FAIL);
  EXPECT_EQ(code_of([] { Ort::Value::CreateMap(tensor<float>({1}, {1}), tensor<float>({1}, {1})); }),
            ORT_FAIL);
}

TEST(Optional, MayBeLeftOutAndComeOutEmpty) {
  auto session = session_of(R"(pass (optional(float[2]) x) => (bool has, optional(float[2]) y) {
    has = OptionalHasElement(x)  y = Identity(x) })");
  EXPECT_EQ(describe(session.GetInputTypeInfo(0)), "optional(tensor(1 2))");
  const auto full = run(session, {"x"}, {tensor<float>({2}, {1, 2})}, {"has", "y"});
  EXPECT_TRUE(elements_of<bool>(full[0])[0]);
  EXPECT_EQ(elements_of(full[1]), (Floats{1, 2}));

  const auto empty = run(session, {}, {}, {"has", "y"});
  EXPECT_FALSE(elements_of<bool>(empty[0])[0]);
  EXPECT_FALSE(empty[1].HasValue());
  EXPECT_TRUE(empty[1].IsTensor());
}

TEST(SardonyxOptional, GoesInEmpty) {
  auto session = session_of("pass (optional(float[2]) x) => (optional(float[2]) y) { y = Identity(x) }");
  EXPECT_FALSE(run(session, {"x"}, {run(session, {}, {}, {"y"})[0]}, {"y"})[0].HasValue());
}

TEST(TensorInfo, IsBuiltByTheCaller) {
  OrtTensorTypeAndShapeInfo* made = nullptr;
  Ort::ThrowOnError(api().CreateTensorTypeAndShapeInfo(&made));
  const Ort::TensorTypeAndShapeInfo info(made);
  const Sizes sizes{-1, 3};
  std::array symbols{"batch", ""};
  Ort::ThrowOnError(api().SetTensorElementType(made, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8));
  Ort::ThrowOnError(api().SetDimensions(made, sizes.data(), 2));
  Ort::ThrowOnError(api().SetSymbolicDimensions(made, symbols.data(), 2));
  EXPECT_EQ(info.GetElementType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8);
  EXPECT_EQ(info.GetShape(), sizes);
  EXPECT_STREQ(info.GetSymbolicDimensions()[0], "batch");
  EXPECT_EQ(code_of([&] { info.GetElementCount(); }), ORT_FAIL);
}

TEST(Memory, DescribesItself) {
  const Ort::MemoryInfo named("Cpu", OrtArenaAllocator, 0, OrtMemTypeDefault);
  EXPECT_TRUE(named == cpu());
  EXPECT_EQ(named.GetDeviceType(), OrtMemoryInfoDeviceType_CPU);
  const Ort::MemoryInfo gpu("Cuda", OrtDeviceAllocator, 1, OrtMemTypeDefault);
  EXPECT_FALSE(named == gpu);
  EXPECT_EQ(gpu.GetDeviceType(), OrtMemoryInfoDeviceType_GPU);
  EXPECT_EQ(gpu.GetDeviceId(), 1);
  EXPECT_EQ(code_of([] { Ort::MemoryInfo("Abacus", OrtDeviceAllocator, 0, OrtMemTypeDefault); }),
            ORT_INVALID_ARGUMENT);

  Ort::AllocatorWithDefaultOptions allocator;
  EXPECT_EQ(allocator.GetInfo().GetAllocatorName(), "Cpu");
  EXPECT_EQ(allocator.GetInfo().GetAllocatorType(), OrtDeviceAllocator);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(allocator.GetAllocation(5).get()) % 64, 0U);
  EXPECT_TRUE(allocator.GetStats().GetKeyValuePairs().empty());
}

TEST(Memory, ComesFromASessionOrTheEnvironment) {
  Ort::Allocator own(session_of(kAddAndNegate), cpu());
  EXPECT_NE(own.GetAllocation(8).get(), nullptr);

  CountingAllocator allocator;
  environment().RegisterAllocator(&allocator);
  EXPECT_EQ(static_cast<OrtAllocator*>(environment().GetSharedAllocator(allocator.memory)), &allocator);
  environment().UnregisterAllocator(allocator.memory);
  EXPECT_EQ(code_of(api().UnregisterAllocator(environment(), allocator.memory)), ORT_INVALID_ARGUMENT);
  environment().CreateAndRegisterAllocator(cpu(), Ort::ArenaCfg(0, -1, -1, -1));
  environment().UnregisterAllocator(cpu());
}

TEST(KeyValuePairs, AreAddedReplacedAndRemoved) {
  Ort::KeyValuePairs pairs;
  pairs.Add("a", "1");
  pairs.Add("b", "2");
  pairs.Add("a", "3");
  pairs.Remove("b");
  EXPECT_EQ(pairs.GetValue("b"), nullptr);
  EXPECT_EQ(pairs.GetKeyValuePairs(), (std::unordered_map<std::string, std::string>{{"a", "3"}}));
}

TEST(SardonyxTensor, MayBeMisaligned) {
  const Floats elements{1, 2};
  std::vector<char> in(9), out(9);
  std::memcpy(&in[1], elements.data(), 8);
  const Sizes shape{1, 2};
  const auto at = [&](char& first) {
    return Ort::Value::CreateTensor(cpu(), &first, 8, shape.data(), 2, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
  };
  const char *x = "x", *y = "y";
  Ort::Value input = at(in[1]), output = at(out[1]);
  session_of(kAddAndNegate).Run({}, &x, &input, 1, &y, &output, 1);
  Floats result(2);
  std::memcpy(result.data(), &out[1], 8);
  EXPECT_EQ(result, (Floats{11, 22}));
}

TEST(SardonyxTensor, IsNeverOnAGpuNorOfStringsInTheCallersMemory) {
  std::array<std::int64_t, 8> memory{};
  const std::int64_t one = 1;
  const Ort::MemoryInfo gpu("Cuda", OrtDeviceAllocator, 0, OrtMemTypeDefault);
  EXPECT_EQ(code_of([&] { Ort::Value::CreateTensor(gpu, memory.data(), 1, &one, 1); }), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] {
              Ort::Value::CreateTensor(cpu(), memory.data(), 64, &one, 1,
                                       ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
            }),
            ORT_INVALID_ARGUMENT);
}

TEST(SardonyxTensor, IsCopiedToOneOfItsShape) {
  std::vector<Ort::Value> from, to;
  from.push_back(tensor<float>({2}, {1, 2}));
  to.push_back(tensor<float>({2}, {0, 0}));
  EXPECT_TRUE(environment().CopyTensors(from, to, nullptr).IsOK());
  EXPECT_EQ(elements_of(to[0]), (Floats{1, 2}));
  to[0] = tensor<float>({1}, {0});
  EXPECT_EQ(environment().CopyTensors(from, to, nullptr).GetErrorCode(), ORT_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace sardonyx::c_api::testing
