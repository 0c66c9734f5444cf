// Holds the operator tables against the schemas that libonnx registers.
#include <gtest/gtest.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <map>
#include <set>

#include "backends/reference/kernel.h"
#include "ops/extensions/families.h"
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

bool is_in(const ops::Family& family, std::string_view name) {
  return std::ranges::count(family, name, &ops::Definition::name) > 0;
}

TEST(Schemas, EveryDefinitionIsStandardOrAnExtensionAndHasAReferenceKernel) {
  const auto standard = versions_in_libonnx();
  for (const ops::Definition& definition : ops::definitions()) {
    const std::string name(definition.name());
    // Parsing replaces these by other nodes.
    if (name == "ai.onnx.preview.training.Gradient" || definition.is_formula()) continue;
    EXPECT_TRUE(standard.contains(name) || name.starts_with("com.microsoft.")) << name;
    EXPECT_NO_THROW(reference::find_kernel(name)) << name;
  }
}

TEST(Schemas, TheNewestOpsetIsThatOfLibonnx) {
  EXPECT_EQ(kLatestOpset, onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second);
}

}  // namespace
}  // namespace sardonyx
