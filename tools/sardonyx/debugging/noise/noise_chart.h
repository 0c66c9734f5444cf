#pragma once

#include "tools/sardonyx/debugging/noise/noise.h"

namespace sardonyx::tools {

/// An SVG of each value's signal-to-noise ratio, in order, with the largest fall marked.
std::string draw_noise(const NoiseReport& report, std::string_view title);

}  // namespace sardonyx::tools
