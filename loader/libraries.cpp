#include "loader/libraries.h"

#include <fmt/format.h>
#include <google/protobuf/stubs/common.h>
#include <onnx/common/version.h>

namespace sardonyx::loader {

std::string library_versions() {
  constexpr int kProtobuf = GOOGLE_PROTOBUF_VERSION;
  return fmt::format("ONNX {}, Protobuf {}.{}.{}", onnx::LAST_RELEASE_VERSION, kProtobuf / 1'000'000,
                     kProtobuf / 1000 % 1000, kProtobuf % 1000);
}

}  // namespace sardonyx::loader
