#pragma once

#include <memory>

#include "loader/loader.h"
#include "sardonyx/model.h"

namespace sardonyx {

/// The way between the public `Model` and its graph, for our own tools and tests.
struct ModelAccess {
  static Model wrap(LoadedModel loaded) { return Model(std::make_shared<LoadedModel>(std::move(loaded))); }
  static const LoadedModel& unwrap(const Model& model) { return *model.loaded_; }
};

}  // namespace sardonyx
