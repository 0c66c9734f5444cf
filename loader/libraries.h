#pragma once

#include <string>

namespace sardonyx::loader {

/// "ONNX 1.22.0, Protobuf 7.35.1".
std::string library_versions();

}  // namespace sardonyx::loader
