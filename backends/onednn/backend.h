#pragma once

#include <memory>

#include "backends/backend.h"

namespace sardonyx::onednn {

std::unique_ptr<FastBackend> make_backend();

}  // namespace sardonyx::onednn
