#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bindings/c/loaded_session.h"
#include "bindings/c/value.h"

namespace sardonyx::c_api {

struct WantedOutput {
  std::string name;
  /// The caller's tensor for it, which must have its type and shape.
  std::optional<StoredTensor> destination;
};

/// Returns the wanted outputs in order. Those with a destination are also written there. `options` may be
/// null.
std::vector<OrtValue> run(LoadedSession& session, const OrtRunOptions* options,
                          const std::vector<NamedValue>& inputs, const std::vector<WantedOutput>& wanted);

}  // namespace sardonyx::c_api
