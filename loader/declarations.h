// What a model says of its values and of the operator sets that it uses.
#pragma once

#include <onnx/onnx_pb.h>

#include <map>
#include <string>
#include <string_view>

#include "sardonyx/value_info.h"

namespace sardonyx::loader {

template <class Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

/// The version of each domain.
using Opsets = std::map<std::string, int>;

/// "ai.onnx" is another spelling of "".
inline std::string_view normalized_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

Opsets read_opsets(const Repeated<onnx::OperatorSetIdProto>& imports);

/// Has no name. A type that no value of ours can have, such as a sequence of sequences, is left unknown.
ValueInfo read_type(const onnx::TypeProto& proto);

}  // namespace sardonyx::loader
