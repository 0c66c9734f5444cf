// What the scenarios share. Each throws if the library misbehaves.
#pragma once

#include <sardonyx/sardonyx.h>

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace host {

using Floats = std::vector<float>;
using Inputs = std::vector<sardonyx::NamedValue>;
using Scenarios = std::map<std::string, void (*)()>;

/// Nothing in the host may change a result.
Scenarios independence_scenarios();
/// Nothing that befalls the host may crash or hang it.
Scenarios survival_scenarios();

void require(bool holds, const std::string& otherwise);
void require_same(const Floats& found, const Floats& wanted, const std::string& when, float tolerance = 0);

std::string read_all(std::FILE* stream);

/// What `body` throws in a child process, or else what ends that process. Empty if all goes well.
std::string fault_in_child(unsigned seconds, const std::function<void()>& body);
void require_in_child(unsigned seconds, const std::string& when, const std::function<void()>& body);

/// Every model takes an image "x" of any size.
Inputs image(std::int64_t side = 97);
sardonyx::Session open(const std::filesystem::path& model, int threads = 2,
                       sardonyx::Backend backend = sardonyx::Backend::Auto);
Floats run(sardonyx::Session& session, const Inputs& inputs = image());
Floats run(sardonyx::Session&& session, const Inputs& inputs = image());

}  // namespace host
