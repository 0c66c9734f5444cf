#include "bindings/c/entry.h"
#include "bindings/c/loaded_session.h"
#include "bindings/c/table.h"

struct OrtModelMetadata : sardonyx::Metadata {};

namespace sardonyx::c_api {
namespace {

template <std::string Metadata::* Field>
auto text_field() {
  return entry([](const OrtModelMetadata& metadata, OrtAllocator& allocator, char*& out) {
    out = allocate_text(allocator, metadata.*Field).release();
  });
}

}  // namespace

void define_metadata(OrtApi& api) {
  api.SessionGetModelMetadata = entry([](const OrtSession& session, OrtModelMetadata*& out) {
    out = new OrtModelMetadata{session.loaded->model.metadata()};
  });
  api.ReleaseModelMetadata = release;

  api.ModelMetadataGetProducerName = text_field<&Metadata::producer>();
  api.ModelMetadataGetGraphName = text_field<&Metadata::graph_name>();
  api.ModelMetadataGetDomain = text_field<&Metadata::domain>();
  api.ModelMetadataGetDescription = text_field<&Metadata::description>();
  api.ModelMetadataGetGraphDescription = text_field<&Metadata::graph_description>();
  api.ModelMetadataGetVersion =
      entry([](const OrtModelMetadata& metadata, int64_t& out) { out = metadata.version; });

  api.ModelMetadataLookupCustomMetadataMap =
      entry([](const OrtModelMetadata& metadata, OrtAllocator& allocator, std::string_view key, char*& out) {
        const auto found = metadata.properties.find(std::string(key));
        out =
            found != metadata.properties.end() ? allocate_text(allocator, found->second).release() : nullptr;
      });
  api.ModelMetadataGetCustomMetadataMapKeys =
      entry([](const OrtModelMetadata& metadata, OrtAllocator& allocator, char**& out, int64_t& count) {
        std::vector<Allocated<char>> keys;
        keys.reserve(metadata.properties.size());
        for (const auto& [key, value] : metadata.properties) keys.push_back(allocate_text(allocator, key));
        out = hand_over<char>(allocator, keys);
        count = std::ssize(keys);
      });
}

}  // namespace sardonyx::c_api
