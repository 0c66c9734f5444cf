// Files and the tensors in them.
#include "loader/loader.h"

#include <onnx/onnx_pb.h>

#include <cstdlib>
#include <fstream>
#include <thread>

#include "conformance/test_support.h"
#include "core/type_set.h"
#include "loader/files/model_file.h"
#include "loader/test_support.h"
#include "loader/value_proto.h"

namespace sardonyx::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using enum ElementType;

std::string bytes_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()};
}

onnx::TensorProto message(ElementType type, const Shape& shape, const std::string& raw = {}) {
  onnx::TensorProto proto;
  proto.set_name("w");
  proto.set_data_type(static_cast<int>(type));
  proto.mutable_dims()->Assign(shape.begin(), shape.end());
  if (!raw.empty()) proto.set_raw_data(raw);
  return proto;
}

onnx::TensorProto message(const Tensor& tensor) {
  return message(tensor.type(), tensor.shape(), bytes_of(tensor));
}

/// Of float32 [2].
onnx::TensorProto external(const std::map<std::string, std::string>& entries) {
  onnx::TensorProto proto = message(Float32, {2});
  proto.set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : entries) {
    auto& entry = *proto.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  return proto;
}

onnx::ModelProto parsed(std::string_view text) {
  onnx::ModelProto model;
  EXPECT_TRUE(model.ParseFromString(encode_text(text)));
  return model;
}

std::string model_with(const onnx::TensorProto& weight) {
  onnx::ModelProto model = parsed("g () => (w) {}");
  *model.mutable_graph()->add_initializer() = weight;
  return model.SerializeAsString();
}

std::string sparse_model(const Tensor& values, const Tensor& indices, const Shape& shape) {
  onnx::ModelProto model = parsed("g () => (w) {}");
  auto& sparse = *model.mutable_graph()->add_sparse_initializer();
  *sparse.mutable_values() = message(values);
  *sparse.mutable_indices() = message(indices);
  sparse.mutable_dims()->Assign(shape.begin(), shape.end());
  return model.SerializeAsString();
}

LoadedModel load_bytes(const std::string& bytes) { return load_model(std::as_bytes(std::span(bytes))); }
ConstantPtr weight_of(const LoadedModel& model) {
  return model.graph.values[model.graph.outputs[0]].constant;
}
Tensor decoded(const onnx::TensorProto& proto) { return weight_of(load_bytes(model_with(proto)))->tensor(); }

class LoaderFiles : public testing::Test {
 protected:
  LoaderFiles() {
    std::string pattern = fs::temp_directory_path() / "sardonyx-loader-XXXXXX";
    folder = mkdtemp(pattern.data());
  }
  ~LoaderFiles() override { fs::remove_all(folder); }

  fs::path write(const std::string& name, const std::string& content) const {
    fs::path path = folder / name;
    fs::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << content;
    return path;
  }

  Tensor load_external(const std::map<std::string, std::string>& entries) const {
    return weight_of(load_model(write("model/m.onnx", model_with(external(entries)))))->tensor();
  }

  Value round_trip(const Value& value, const ValueType& type) const {
    const NamedValue read = read_value_proto(write("v.pb", serialize_value_proto({"v", value}, type)), type);
    EXPECT_EQ(read.name, "v");
    return read.value;
  }

  fs::path folder;
};

TEST(TensorReader, UnpacksNarrowTypes) {
  EXPECT_TRUE(close(decoded(message(Int4, {3}, "\xE1\x03")), tensor(Int4, {3}, {1, -2, 3})));
  EXPECT_TRUE(close(decoded(message(UInt4, {3}, "\xE1\x03")), tensor(UInt4, {3}, {1, 14, 3})));
  EXPECT_TRUE(close(decoded(message(Int2, {5}, "\xE4\x01")), tensor(Int2, {5}, {0, 1, -2, -1, 1})));
  EXPECT_TRUE(close(decoded(message(Float4E2M1, {2}, "\xF2")), tensor(Float4E2M1, {2}, {1, -6})));
  EXPECT_EQ(bytes_of(decoded(message(Bool, {3}, "\0\1\xFF"s))), "\0\1\1"s);
}

TEST(TensorReader, ReadsTypedFields) {
  const auto from_int32 = [](ElementType type, int64_t size, const std::vector<int>& numbers) {
    onnx::TensorProto proto = message(type, {size});
    proto.mutable_int32_data()->Assign(numbers.begin(), numbers.end());
    return decoded(proto);
  };
  EXPECT_TRUE(close(from_int32(Int8, 2, {-128, 127}), tensor(Int8, {2}, {-128, 127})));
  EXPECT_TRUE(close(from_int32(Float16, 2, {0x3C00, 0xC100}), tensor(Float16, {2}, {1, -2.5})));
  EXPECT_TRUE(close(from_int32(Int4, 3, {0xE1, 0x03}), tensor(Int4, {3}, {1, -2, 3})));
  EXPECT_TRUE(close(from_int32(Bool, 2, {256, 0}), tensor(Bool, {2}, {1, 0})));

  onnx::TensorProto wide = message(UInt32, {});
  wide.add_uint64_data(4'000'000'000);
  EXPECT_TRUE(close(decoded(wide), tensor(UInt32, {}, {4e9})));
  onnx::TensorProto complex = message(Complex128, {});
  for (const double part : {1.0, -2.0}) complex.add_double_data(part);
  EXPECT_TRUE(close(decoded(complex), Tensor({}, std::vector{std::complex(1.0, -2.0)})));
}

TEST(TensorReader, ChecksSizesBeforeAllocating) {
  const auto refused = [](std::string_view text, const onnx::TensorProto& proto) {
    return fails_with(text, [&] { decoded(proto); });
  };
  EXPECT_TRUE(refused(R"("w": float32 [2] needs 8 bytes, but has 3)", message(Float32, {2}, "abc")));
  EXPECT_TRUE(refused("needs 1 bytes, but has 3", message(Int4, {2}, "abc")));
  EXPECT_TRUE(refused("values, but has 0", message(Float32, {1 << 30, 1 << 20})));
  EXPECT_TRUE(refused("strings, but has 0", message(String, {1 << 30, 1 << 20})));
  EXPECT_TRUE(refused("string_data", message(String, {1}, "abc")));
  EXPECT_TRUE(refused("negative", message(UInt8, {-1, -3}, "abc")));
  EXPECT_TRUE(refused("too many", message(UInt8, {1LL << 32, 1LL << 32})));
  EXPECT_TRUE(refused("no element type", message(Undefined, {1}, "a")));
}

TEST(TensorReader, MakesSparseTensorsDense) {
  const auto dense = [](const Tensor& indices, const Shape& shape = {2, 3}) {
    return weight_of(load_bytes(sparse_model(f32({2}, {7, 8}), indices, shape)))->tensor();
  };
  EXPECT_TRUE(close(dense(ints({1, 5})), f32({2, 3}, {0, 7, 0, 0, 0, 8})));
  EXPECT_TRUE(close(dense(i64({2, 2}, {0, 2, 1, 0})), f32({2, 3}, {0, 0, 7, 8, 0, 0})));
  EXPECT_TRUE(fails_with("index 6", [&] { dense(ints({1, 6})); }));
  EXPECT_TRUE(fails_with("index 3", [&] { dense(i64({2, 2}, {0, 3, 1, 0})); }));
  EXPECT_TRUE(fails_with("does not suit", [&] { dense(ints({1})); }));
  EXPECT_TRUE(fails_with("2 GiB", [&] { dense(ints({1, 5}), {1 << 20, 1 << 20}); }));
}

TEST(LoaderBytes, NamesWhatTheFileIsInstead) {
  const std::pair<std::string, std::string_view> cases[] = {
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
      {"\n<!DOCTYPE html><html>", "HTML"},
      {"PK\3\4rest", "PyTorch"},
      {"\2\0\0\0\0\0\0\0{}"s, "safetensors"},
      {"\x1c\0\0\0TFL3"s, "TensorFlow Lite"},
      {"GGUF\3\0\0\0"s, "GGUF"},
  };
  for (const auto& [bytes, mention] : cases) EXPECT_TRUE(fails_with(mention, [&] { load_bytes(bytes); }));
}

TEST(LoaderBytes, RefusesEveryTruncationAndSurvivesEveryChangedByte) {
  onnx::ModelProto model = parsed(R"(<ir_version: 8, opset_import: ["": 21]> g (bool c) => (y) {
    y = If(c) <then_branch = t () => (w) {}, else_branch = e () => (r) { r = Neg(w) }> })");
  *model.mutable_graph()->add_initializer() = message(ramp({2, 3}));
  const std::string whole = model.SerializeAsString();
  int refusals = 0;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    EXPECT_THROW(load_bytes(whole.substr(0, i)), Error) << i;
    for (const int flip : {0x01, 0x08, 0x80, 0xFF}) {
      std::string changed = whole;
      changed[i] = static_cast<char>(changed[i] ^ flip);
      try {
        load_bytes(changed);
      } catch (const Error&) {
        ++refusals;
      }
    }
  }
  EXPECT_GT(refusals, std::ssize(whole));
}

TEST(LoaderBytes, LimitsNesting) {
  const auto nested = [](int depth, int type_depth = 0) {
    std::string type = "bool[1]";
    for (int i = 0; i < type_depth; ++i) type.insert(0, "seq(") += ")";
    const std::string opening = "y = If(c) <then_branch = t () => (" + type + " y) { ";
    std::string body = "y = Not(c)";
    for (int i = 0; i < depth; ++i) {
      body.insert(0, opening);
      body += " }, else_branch = e () => (c) {}>";
    }
    return encode_text("g (bool[1] c) => (y) { " + body + " }");
  };
  EXPECT_NO_THROW(load_bytes(nested(30)));
  EXPECT_TRUE(fails_with("nested too deeply", [&] { load_bytes(nested(31)); }));
  EXPECT_NO_THROW(load_bytes(nested(30, 16)));
  EXPECT_TRUE(fails_with("16 levels of types", [&] { load_bytes(nested(1, 17)); }));
}

TEST_F(LoaderFiles, NameThePathInErrors) {
  EXPECT_TRUE(fails_with("absent.onnx: cannot open", [&] { load_model(folder / "absent.onnx"); }));
  EXPECT_TRUE(fails_with("directory", [&] { load_model(folder); }));
  EXPECT_TRUE(fails_with("e.onnx: the file is empty", [&] { load_model(write("e.onnx", "")); }));
}

TEST_F(LoaderFiles, LeaveWeightsInTheFileUnlessAskedToCopy) {
  const Tensor weight(UInt8, {1 << 16});
  const fs::path path = write("m.onnx", model_with(message(weight)));
  while (!loader::ModelFile(path).shows_changes()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const ConstantPtr deferred = weight_of(load_model(path));
  const ConstantPtr copied = weight_of(load_model(path, {.copy_weights = true}));
  const auto written = fs::last_write_time(path);
  std::fstream(path, std::ios::binary | std::ios::in | std::ios::out).seekp(1 << 15).put('x');
  fs::last_write_time(path, written);
  EXPECT_TRUE(fails_with("m.onnx has changed", [&] { deferred->tensor(); }));
  EXPECT_TRUE(close(copied->tensor(), weight));
}

TEST_F(LoaderFiles, ReadExternalDataAtAnyOffset) {
  write("model/sub/w.bin", "abc" + bytes_of(ramp({3})));
  const std::string location = "sub/w.bin";
  EXPECT_TRUE(close(load_external({{"location", location}, {"offset", "7"}}), f32({2}, {2, 3})));
  const auto refused = [&](std::string_view text, const std::string& key, const std::string& value) {
    return fails_with(text, [&] { load_external({{"location", location}, {key, value}}); });
  };
  EXPECT_TRUE(refused("too few", "offset", "8"));
  EXPECT_TRUE(refused("too few", "offset", "18446744073709551615"));
  EXPECT_TRUE(refused("not a number", "offset", "-1"));
  EXPECT_TRUE(refused("needs 8 bytes", "length", "4"));
  EXPECT_TRUE(fails_with("from its path", [&] { decoded(external({{"location", location}})); }));
}

TEST_F(LoaderFiles, KeepExternalDataInsideTheFolder) {
  const fs::path outside = write("model-2/w.bin", bytes_of(ramp({2})));
  fs::create_directories(folder / "model");
  fs::create_symlink(outside, folder / "model/link.bin");
  const auto refused = [&](std::string_view text, const std::string& location) {
    return fails_with(text, [&] { load_external({{"location", location}}); });
  };
  EXPECT_TRUE(refused("must be relative", outside));
  EXPECT_TRUE(refused("leaves the model's folder", "a/../../model-2/w.bin"));
  EXPECT_TRUE(refused("a link leads out", "link.bin"));
  EXPECT_TRUE(refused("absent.bin", "absent.bin"));
  EXPECT_TRUE(refused("directory", "."));
  EXPECT_TRUE(refused("not a file name", ""));
}

TEST_F(LoaderFiles, FollowLinksOfModelAndWeightsIntoOneFolder) {
  fs::create_directories(folder / "snapshot");
  fs::create_symlink(write("blobs/1", model_with(external({{"location", "w.bin"}}))),
                     folder / "snapshot/m.onnx");
  fs::create_symlink(write("blobs/2", bytes_of(ramp({2}))), folder / "snapshot/w.bin");
  EXPECT_TRUE(close(weight_of(load_model(folder / "snapshot/m.onnx"))->tensor(), ramp({2})));
}

TEST_F(LoaderFiles, HoldTensorsOfEveryType) {
  for (int code = 1; code <= static_cast<int>(kLastElementType); ++code) {
    const ElementType type = element_type_from_code(code);
    if (type == String || kComplex.contains(type)) continue;
    const bool is_signed = (kSignedIntegers | kFloats | TypeSet{Int4, Int2}).contains(type);
    const Tensor value = tensor(type, {1, 5}, {1, 1, is_signed ? -2.0 : 2.0, 1, 1});
    EXPECT_TRUE(close(round_trip(value, {}), value, 0, 0)) << to_string(type);
  }
  for (const Tensor& value : {strings({2}, {"a", ""}), Tensor(Float32, {0, 3}),
                              Tensor({1}, std::vector{std::complex(1.0F, 2.0F)})}) {
    EXPECT_TRUE(close(round_trip(value, {}), value));
  }
}

TEST_F(LoaderFiles, HoldSequencesMapsAndOptionals) {
  const Map by_name{strings({2}, {"a", "b"}), ramp({2})};
  for (const Value& value : std::vector<Value>{Sequence{Float32, {ramp({2}), ramp({1, 3})}},
                                               Sequence{Int64},
                                               by_name,
                                               Map{ints({4, -1}), ramp({2})},
                                               Sequence{Float32, {by_name}},
                                               ramp({2}),
                                               {}}) {
    ValueType type = value.type();
    EXPECT_TRUE(close(round_trip(value, type), value));
    type.optional = true;
    EXPECT_TRUE(close(round_trip(value, type), value));
  }
  const fs::path tensor_file = write("t.pb", serialize_value_proto({"t", ramp({2})}, {}));
  EXPECT_TRUE(
      fails_with("not an ONNX OptionalProto", [&] { read_value_proto(tensor_file, {.optional = true}); }));
}

}  // namespace
}  // namespace sardonyx::test
