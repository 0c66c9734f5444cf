#include "backends/reference/kernel.h"

#include <gtest/gtest.h>

#include "ops/registry.h"

namespace sardonyx::reference {
namespace {

TEST(Kernels, EveryOperatorThatOutlastsLoadingHasOne) {
  for (const ops::Definition& definition : ops::definitions()) {
    if (definition.is_formula() || definition.name() == "ai.onnx.preview.training.Gradient") continue;
    EXPECT_NO_THROW(find_kernel(definition.name())) << definition.name();
  }
}

}  // namespace
}  // namespace sardonyx::reference
