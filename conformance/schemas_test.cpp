// Holds the operator tables against the schemas that libonnx registers.
#include <gtest/gtest.h>
#include <onnx/defs/schema.h>

#include <map>
#include <set>

#include "backends/reference/kernel.h"
#include "ops/registry.h"

namespace sardonyx {
namespace {

std::map<std::string, std::set<int>> versions_in_libonnx() {
  std::map<std::string, std::set<int>> versions;
  for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas_with_history()) {
    const std::string prefix = schema.domain().empty() ? "" : schema.domain() + ".";
    versions[prefix + schema.Name()].insert(schema.since_version());
  }
  return versions;
}

TEST(Schemas, EveryVersionOfEveryOperatorIsDefined) {
  const auto standard = versions_in_libonnx();
  ASSERT_GT(standard.size(), 200U);
  for (const auto& [name, versions] : standard) {
    const ops::Definition* definition = ops::find_definition(name);
    if (definition == nullptr) {
      ADD_FAILURE() << name << " is not defined";
    } else {
      EXPECT_EQ(definition->versions(), std::vector(versions.begin(), versions.end())) << name;
    }
  }
}

TEST(Schemas, EveryDefinitionIsStandardAndHasAReferenceKernel) {
  const auto standard = versions_in_libonnx();
  for (const ops::Definition& definition : ops::definitions()) {
    EXPECT_TRUE(standard.contains(std::string(definition.name()))) << definition.name();
    // Parsing replaces it by the nodes that compute the derivatives.
    if (definition.name() == "ai.onnx.preview.training.Gradient") continue;
    EXPECT_NO_THROW(reference::find_kernel(definition.name())) << definition.name();
  }
}

TEST(Schemas, TheNewestOpsetIsThatOfLibonnx) {
  EXPECT_EQ(kLatestOpset, onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second);
}

}  // namespace
}  // namespace sardonyx
