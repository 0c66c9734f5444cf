#pragma once

#include <memory>

#include "backends/backend.h"
#include "sardonyx/program.h"

namespace sardonyx::onednn {

std::unique_ptr<FastBackend> make_backend(Precision precision);

}  // namespace sardonyx::onednn
