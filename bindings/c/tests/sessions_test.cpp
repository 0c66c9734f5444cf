#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <fstream>
#include <sstream>
#include <thread>

#include "bindings/c/tests/test_support.h"

// Its header is in another folder in each of the ways that ONNX Runtime is packaged.
extern "C" OrtStatus* OrtSessionOptionsAppendExecutionProvider_CPU(OrtSessionOptions*, int);  // NOLINT

namespace sardonyx::c_api::testing {
namespace {

Floats y_of(Ort::Session&& session, const Ort::Value& x) {
  return elements_of(run(session, {"x"}, {x}, {"y"})[0]);
}
Ort::Value one_row() { return tensor<float>({1, 2}, {1, 2}); }

TEST(Session, NamesItsInputsAndOutputs) {
  const auto session = session_of(kAddAndNegate);
  EXPECT_EQ(session.GetInputNames(), Strings{"x"});
  EXPECT_EQ(session.GetOverridableInitializerCount(), 1U);
  EXPECT_STREQ(session.GetOverridableInitializerNameAllocated(0, Ort::AllocatorWithDefaultOptions()).get(),
               "w");
  EXPECT_EQ(session.GetOutputNames(), (Strings{"y", "z"}));
  EXPECT_EQ(describe(session.GetInputTypeInfo(0)), "tensor(1 rows 2)");
  EXPECT_EQ(describe(session.GetOverridableInitializerTypeInfo(0)), "tensor(1 2)");
  EXPECT_EQ(session.GetOutputTypeInfo(1).GetTensorTypeAndShapeInfo().GetShape(), (Sizes{-1, 2}));
  EXPECT_EQ(session.GetMemoryInfoForOutputs()[1].GetAllocatorName(), "Cpu");
  EXPECT_EQ(code_of([&] { session.GetInputTypeInfo(1); }), ORT_FAIL);
}

TEST(Session, HasNoOverridableInitializersInAnOldFile) {
  const auto session = session_of(R"(<ir_version: 3, opset_import: ["": 8]>)" + std::string(kAddAndNegate));
  EXPECT_EQ(session.GetInputCount(), 1U);
  EXPECT_EQ(session.GetOverridableInitializerCount(), 0U);
}

TEST(Session, InfersWhatTheOutputsLeaveOut) {
  const auto session =
      session_of(R"(turn (float[rows, 2] x, float[] any) => (float[] y, float[?, width] z, float[] u) {
    y = Transpose(x)  z = Concat<axis = 0>(x, x)  u = Neg(any) })");
  EXPECT_EQ(describe(session.GetOutputTypeInfo(0)), "tensor(1 2 rows)");
  EXPECT_EQ(describe(session.GetOutputTypeInfo(1)), "tensor(1 -1 2)");
  EXPECT_FALSE(session.GetOutputTypeInfo(2).GetTensorTypeAndShapeInfo().HasShape());
}

TEST(Session, InfersNothingFromAStaleSize) {
  const auto session =
      session_of("stale (float[?] x) => (float[1] y, float[?] z) { y = Neg(x)  z = Abs(x) }");
  EXPECT_EQ(describe(session.GetOutputTypeInfo(1)), "tensor(1 -1)");
}

TEST(Session, InfersSizesThatDoNotFollowFromAStaleOne) {
  const auto session = session_of(R"(stale (float[?, ?] x) => (float[1, 1] y, float[] z)
    <float[2, 1] w = {1, 2}> { y = MatMul(x, w)  z = MatMul(x, w) })");
  EXPECT_EQ(session.GetOutputTypeInfo(1).GetTensorTypeAndShapeInfo().GetShape(), (Sizes{-1, 1}));
}

TEST(Session, SurvivesTheOverwritingOfASmallFile) {
  const TemporaryFolder folder;
  const std::string path = folder.write("add.onnx", model_with_raw_data(Floats(100'000, 3)));
  // A file that has only just been written is read at once in any case.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  Ort::Session session(environment(), path.c_str(), Ort::SessionOptions());
  folder.write("add.onnx", model_bytes(kAddAndNegate));
  EXPECT_EQ(y_of(std::move(session), tensor<float>({1}, {1})).back(), 4);
}

TEST(Session, GivesTheMetadata) {
  const auto metadata = session_of(R"(<ir_version: 10, opset_import: ["": 21], producer_name: "tests",
      domain: "org.example", model_version: 7, doc_string: "Negates", metadata_props: ["rate": "16000"]>
    negate (float x) => (float y) { y = Neg(x) })")
                            .GetModelMetadata();
  CountingAllocator allocator;
  EXPECT_STREQ(metadata.GetProducerNameAllocated(&allocator).get(), "tests");
  EXPECT_STREQ(metadata.GetGraphNameAllocated(&allocator).get(), "negate");
  EXPECT_STREQ(metadata.GetDomainAllocated(&allocator).get(), "org.example");
  EXPECT_STREQ(metadata.GetDescriptionAllocated(&allocator).get(), "Negates");
  EXPECT_STREQ(metadata.GetGraphDescriptionAllocated(&allocator).get(), "");
  EXPECT_EQ(metadata.GetVersion(), 7);
  EXPECT_STREQ(metadata.GetCustomMetadataMapKeysAllocated(&allocator).at(0).get(), "rate");
  EXPECT_STREQ(metadata.LookupCustomMetadataMapAllocated("rate", &allocator).get(), "16000");
  EXPECT_EQ(metadata.LookupCustomMetadataMapAllocated("other", &allocator), nullptr);
  EXPECT_EQ(allocator.blocks, 0);
}

TEST(Session, SaysWhyAModelDoesNotLoad) {
  const TemporaryFolder folder;
  const auto loading = [](const std::string& path) {
    return code_of([&] { Ort::Session(environment(), path.c_str(), Ort::SessionOptions()); });
  };
  const std::string bytes = model_bytes(kAddAndNegate);
  EXPECT_EQ(loading(folder.path / "absent.onnx"), ORT_NO_SUCHFILE);
  EXPECT_EQ(loading(folder.write("text.onnx", "This is no model.\n")), ORT_INVALID_PROTOBUF);
  EXPECT_EQ(loading(folder.write("half.onnx", bytes.substr(0, bytes.size() / 2))), ORT_INVALID_PROTOBUF);
  EXPECT_EQ(code_of([] { Ort::Session(environment(), "\xff\xff\xff", 3, Ort::SessionOptions()); }),
            ORT_INVALID_PROTOBUF);
  EXPECT_EQ(code_of([] { Ort::Session(environment(), "", 0, Ort::SessionOptions()); }), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([] { session_of("loose (float x) => (float y) { y = Neg(q) }"); }), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([] { session_of("unknown (float x) => (float y) { y = Frob(x) }"); }), ORT_INVALID_GRAPH);
  EXPECT_EQ(
      code_of([] {
        session_of(
            R"(<ir_version: 10, opset_import: ["": 21, "my": 1]> g (float x) => (float y) { y = my.Frob(x) })");
      }),
      ORT_FAIL);
  EXPECT_EQ(code_of([] { session_of("few (float x) => (float y) { y = Add(x) }"); }), ORT_INVALID_GRAPH);
}

TEST(Session, FindsExternalData) {
  const TemporaryFolder folder;
  const std::string bytes = model_with_external_data();
  const Floats weights(64, 2);
  std::string data(reinterpret_cast<const char*>(weights.data()), 256);
  const auto x = tensor<float>({1}, {1});
  Ort::SessionOptions in_memory, in_folder;
  in_memory.AddExternalInitializersFromFilesInMemory({"weights.bin"}, {data.data()}, {data.size()});
  EXPECT_EQ(y_of({environment(), bytes.data(), bytes.size(), in_memory}, x), Floats(64, 3));

  Floats others(64, 4);
  std::vector<Ort::Value> values;
  values.push_back(view(others, {64}));
  Ort::SessionOptions as_values;
  as_values.AddExternalInitializers({"w"}, values);
  EXPECT_EQ(y_of({environment(), bytes.data(), bytes.size(), as_values}, x), Floats(64, 5));

  folder.write("weights.bin", data);
  in_folder.AddConfigEntry("session.model_external_initializers_file_folder_path", folder.path.c_str());
  EXPECT_EQ(y_of({environment(), bytes.data(), bytes.size(), in_folder}, x), Floats(64, 3));
  EXPECT_EQ(y_of({environment(), folder.write("add.onnx", bytes).c_str(), Ort::SessionOptions()}, x),
            Floats(64, 3));
}

TEST(SessionOptions, ThatOnlyTuneAreAccepted) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(2).SetInterOpNumThreads(2).SetExecutionMode(ORT_PARALLEL).DisableMemPattern();
  options.SetGraphOptimizationLevel(ORT_ENABLE_BASIC).SetDeterministicCompute(true);
  EXPECT_EQ(code_of(OrtSessionOptionsAppendExecutionProvider_CPU(options, 0)), ORT_OK);
  options.SetLogId("mine").SetLogSeverityLevel(4).AddConfigEntry("session.intra_op.allow_spinning", "0");
  EXPECT_EQ(y_of(session_of(kAddAndNegate, options.Clone()), one_row()), (Floats{11, 22}));
  EXPECT_EQ(options.Clone().GetConfigEntry("session.intra_op.allow_spinning"), "0");
  EXPECT_FALSE(options.HasConfigEntry("other"));
  EXPECT_EQ(code_of([&] { options.GetConfigEntry("other"); }), ORT_INVALID_ARGUMENT);

  options.DisablePerSessionThreads();
  const std::string bytes = model_bytes(kAddAndNegate);
  Ort::PrepackedWeightsContainer container;
  EXPECT_EQ(y_of({environment(), bytes.data(), bytes.size(), options, container}, one_row()),
            (Floats{11, 22}));
}

TEST(SessionOptions, FixASymbol) {
  Ort::SessionOptions options;
  options.AddFreeDimensionOverrideByName("rows", 3);
  EXPECT_EQ(describe(session_of(kAddAndNegate, options).GetInputTypeInfo(0)), "tensor(1 3 2)");
  EXPECT_EQ(describe(session_of(kAddAndNegate, options).GetOutputTypeInfo(0)), "tensor(1 3 2)");
  EXPECT_EQ(code_of([&] { y_of(session_of(kAddAndNegate, options), one_row()); }), ORT_INVALID_ARGUMENT);
}

TEST(SessionOptions, ReplaceAnInitializer) {
  Floats weights{5, 6};
  const Ort::Value w = view(weights, {2});
  Ort::SessionOptions options;
  options.AddInitializer("w", w);
  EXPECT_EQ(y_of(session_of(kAddAndNegate, options), one_row()), (Floats{6, 8}));
  EXPECT_EQ(y_of(session_of("add (float[1, 2] x) => (float[1, 2] y) <float[2] w = {1, 1}> { y = Add(x, w) }",
                            options),
                 one_row()),
            (Floats{6, 8}));
}

TEST(SessionOptions, CancelTheLoading) {
  Ort::SessionOptions options;
  options.SetLoadCancellationFlag(true);
  EXPECT_EQ(code_of([&] { session_of(kAddAndNegate, options); }), ORT_MODEL_LOAD_CANCELED);
}

TEST(SessionOptions, SaveAModelThatLoadsAgain) {
  const TemporaryFolder folder;
  const std::string source = folder.write("source.onnx", model_bytes(kAddAndNegate));
  const std::string from_path = folder.path / "a.onnx", from_bytes = folder.path / "b.onnx";
  Ort::SessionOptions options;
  options.SetOptimizedModelFilePath(from_path.c_str());
  const Ort::Session first(environment(), source.c_str(), options);
  options.SetOptimizedModelFilePath(from_bytes.c_str());
  session_of(kAddAndNegate, options);
  for (const std::string& path : {from_path, from_bytes}) {
    EXPECT_EQ(y_of({environment(), path.c_str(), Ort::SessionOptions()}, one_row()), (Floats{11, 22}));
  }
}

TEST(SardonyxSessionOptions, SaveNoModelThatLacksAReplacedInitializer) {
  const TemporaryFolder folder;
  const Ort::Value w = tensor<float>({2}, {5, 6});
  Ort::SessionOptions options;
  options.AddInitializer("w", w).SetOptimizedModelFilePath((folder.path / "a.onnx").c_str());
  EXPECT_EQ(code_of([&] { session_of(kAddAndNegate, options); }), ORT_NOT_IMPLEMENTED);
}

TEST(SessionOptions, WriteAProfile) {
  const TemporaryFolder folder;
  Ort::SessionOptions options;
  options.EnableProfiling((folder.path / "times").c_str());
  auto session = session_of(kAddAndNegate, options);
  run(session, {"x"}, {one_row()}, {"y"});
  EXPECT_GT(session.GetProfilingStartTimeNs(), 0U);
  const auto path = session.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions());
  const std::string events = (std::ostringstream() << std::ifstream(path.get()).rdbuf()).str();
  EXPECT_TRUE(events.starts_with("[\n{") && events.ends_with("}\n]\n")) << events;
  EXPECT_NE(events.find(R"("Add")"), std::string::npos);
}

TEST(SessionOptions, SendTheLogToTheCaller) {
  Strings ids;
  Ort::SessionOptions options;
  const auto log = [](void* seen, OrtLoggingLevel, const char*, const char* id, const char*, const char*) {
    static_cast<Strings*>(seen)->emplace_back(id);
  };
  Ort::ThrowOnError(api().SetUserLoggingFunction(options, log, &ids));
  options.SetLogId("mine").SetLogSeverityLevel(ORT_LOGGING_LEVEL_ERROR);
  session_of(kAddAndNegate, options);
  EXPECT_TRUE(ids.empty());
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_INFO);
  session_of(kAddAndNegate, options);
  EXPECT_GT(std::ranges::count(ids, "mine"), 0);
}

TEST(Environment, IsOneForTheProcess) {
  const OrtEnv* first = environment();
  EXPECT_EQ(static_cast<const OrtEnv*>(Ort::Env()), first);
  EXPECT_EQ(y_of(session_of(kAddAndNegate), one_row()), (Floats{11, 22}));
}

TEST(Providers, AreTheCpuAlone) {
  EXPECT_EQ(Ort::GetAvailableProviders(), Strings{"CPUExecutionProvider"});
  const auto devices = environment().GetEpDevices();
  ASSERT_EQ(devices.size(), 1U);
  EXPECT_STREQ(devices[0].EpName(), "CPUExecutionProvider");
  EXPECT_EQ(devices[0].Device().Type(), OrtHardwareDeviceType_CPU);

  Ort::SessionOptions options;
  EXPECT_NE(code_of([&] { options.AppendExecutionProvider_CUDA({}); }), ORT_OK);
  EXPECT_EQ(code_of([&] { options.AppendExecutionProvider("XNNPACK"); }), ORT_INVALID_ARGUMENT);
  options.AppendExecutionProvider_V2(environment(), devices, Ort::KeyValuePairs());
  EXPECT_EQ(y_of(session_of(kAddAndNegate, options), one_row()), (Floats{11, 22}));
}

TEST(Status, KeepsItsCodeAndMessage) {
  const Ort::Status status("mine", ORT_EP_FAIL);
  EXPECT_EQ(status.GetErrorCode(), ORT_EP_FAIL);
  EXPECT_EQ(status.GetErrorMessage(), "mine");
}

template <class Api>
std::span<const void* const> slots_of(const Api* table, std::size_t later = 0) {
  return {reinterpret_cast<const void* const*>(table), sizeof(Api) / sizeof(void*) + later};
}

TEST(SardonyxTable, HasNoNullEntry) {
  for (const auto slots :
       {slots_of(&api(), 64), slots_of(api().GetModelEditorApi(), 64), slots_of(api().GetCompileApi(), 64),
        slots_of(api().GetEpApi(), 64), slots_of(api().GetInteropApi(), 64)}) {
    EXPECT_EQ(std::ranges::count(slots, nullptr), 0);
  }
}

TEST(SardonyxTable, NamesWhatItLacks) {
  OrtLoraAdapter* adapter = nullptr;
  const Ort::Status status(api().CreateLoraAdapter("adapter", nullptr, &adapter));
  EXPECT_EQ(status.GetErrorCode(), ORT_NOT_IMPLEMENTED);
  EXPECT_EQ(status.GetErrorMessage(), "CreateLoraAdapter is not implemented by Sardonyx");
  OrtGraph* graph = nullptr;
  EXPECT_EQ(Ort::Status(api().GetModelEditorApi()->CreateGraph(&graph)).GetErrorMessage(),
            "CreateGraph is not implemented by Sardonyx");
  const auto later = reinterpret_cast<OrtStatus* (*const*)()>(&api() + 1);
  EXPECT_EQ(code_of(later[0]()), ORT_NOT_IMPLEMENTED);
}

TEST(SardonyxTable, RefusesANullPointer) {
  std::size_t count = 0;
  const Ort::Status status(api().SessionGetInputCount(nullptr, &count));
  EXPECT_EQ(status.GetErrorCode(), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(status.GetErrorMessage(), "SessionGetInputCount: a required pointer is null");
  auto session = session_of(kAddAndNegate);
  EXPECT_EQ(code_of([&] { run(session, {"x"}, {nullptr}, {"y"}); }), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { run(session, {nullptr}, {one_row()}, {"y"}); }), ORT_INVALID_ARGUMENT);
}

TEST(SardonyxTable, ServesARangeOfReleases) {
  EXPECT_TRUE(Ort::GetBuildInfoString().starts_with("Sardonyx "));
  EXPECT_EQ(Ort::GetVersionString(), "1.32.0");
  EXPECT_EQ(OrtGetApiBase()->GetApi(1), &api());
  EXPECT_EQ(OrtGetApiBase()->GetApi(32), &api());
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(OrtGetApiBase()->GetApi(33), nullptr);
  EXPECT_NE(::testing::internal::GetCapturedStderr().find("1 to 32"), std::string::npos);
  for (const char* version : {"VERS_1.10.0", "VERS_1.20.1", "VERS_1.32.5"}) {
    EXPECT_NE(dlvsym(RTLD_DEFAULT, "OrtGetApiBase", version), nullptr) << version;
    EXPECT_NE(dlvsym(RTLD_DEFAULT, "OrtSessionOptionsAppendExecutionProvider_CPU", version), nullptr)
        << version;
  }
}

}  // namespace
}  // namespace sardonyx::c_api::testing
