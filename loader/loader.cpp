#include "loader/loader.h"

#include <new>

#include "core/error.h"
#include "core/function_ref.h"
#include "core/threads/guest_scope.h"
#include "loader/files/file_kind.h"
#include "loader/files/text_model.h"
#include "loader/files/wire.h"
#include "loader/graph_reader.h"
#include "ops/custom.h"
#include "ops/registry.h"

namespace sardonyx {
namespace loader {
namespace {

// A failed allocation can leave a message that its destructor crashes on. In an arena it has none.
const onnx::ModelProto& parse_model(const Region& file, google::protobuf::Arena& arena) {
  onnx::ModelProto& proto = *google::protobuf::Arena::Create<onnx::ModelProto>(&arena);
  if (!parse_outline(file, MessageKind::Model, proto) || !proto.has_graph())
    invalid_model("{}", why_not_a_model(file));
  return proto;
}

Opsets opsets_of(const onnx::ModelProto& proto) {
  if (proto.opset_import_size() > 0) return read_opsets(proto.opset_import());
  // Imports came with IR version 3.
  if (proto.ir_version() == 1 || proto.ir_version() == 2) return {{"", 1}};
  invalid_model("the model imports no opset, so its operators have no meaning (is the file truncated?)");
}

Metadata metadata_of(const onnx::ModelProto& proto) {
  Metadata metadata{.producer = proto.producer_name(),
                    .producer_version = proto.producer_version(),
                    .graph_name = proto.graph().name(),
                    .description = proto.doc_string(),
                    .version = proto.model_version(),
                    .domain = proto.domain(),
                    .graph_description = proto.graph().doc_string(),
                    .ir_version = proto.ir_version()};
  for (const auto& entry : proto.metadata_props()) metadata.properties.emplace(entry.key(), entry.value());
  return metadata;
}

LoadedModel load(FunctionRef<Region()> open, const std::filesystem::path& path, const LoadOptions& options) {
  const GuestScope guest;
  const ForkBarrier barrier;
  LoadedModel model{.source = path.empty() ? "model" : path.string()};
  try {
    const Region file = open();
    const std::optional<std::string> from_text = binary_from_text(file);
    const Region source = from_text ? Region(std::as_bytes(std::span(*from_text))) : file;
    google::protobuf::Arena arena;
    const onnx::ModelProto& proto = parse_model(source, arena);
    model.opsets = opsets_of(proto);
    model.metadata = metadata_of(proto);
    TensorReader tensors(source, ExternalData(path, options.external_data, options.external_data_folder),
                         options.copy_weights);
    read_main_graph(proto, tensors, options.initializers, model);
    ops::bind_custom_operators(model.graph, options.operators);
    ops::require_known_opsets(model.graph);
    ops::parse_operations(model.graph);
  } catch (const Error& error) {
    // There are no inputs yet: a bad shape or tensor is the model's.
    const ErrorKind kind = error.kind() == ErrorKind::InvalidInput ? ErrorKind::InvalidModel : error.kind();
    rethrow_in(model.source, error, kind);
  } catch (const std::bad_alloc&) {
    model.graph = {};
    rethrow_current_in(model.source);
  }
  return model;
}

}  // namespace
}  // namespace loader

LoadedModel load_model(const std::filesystem::path& path, const LoadOptions& options) {
  return loader::load([&] { return loader::Region(path); }, path, options);
}

LoadedModel load_model(std::span<const std::byte> bytes, const LoadOptions& options) {
  return loader::load([&] { return loader::Region(bytes); }, {}, options);
}

}  // namespace sardonyx
