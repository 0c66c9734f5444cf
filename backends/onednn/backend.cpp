#include "backends/onednn/backend.h"

namespace sardonyx::onednn {

std::unique_ptr<FastBackend> make_backend() { return nullptr; }

}  // namespace sardonyx::onednn
