// Holds the values of a model to their counterparts in another form of it, and finds where it loses most.
#pragma once

#include "tools/sardonyx/debugging/noise/real_values.h"

namespace sardonyx::tools {

struct ValueNoise {
  std::string name;
  std::string counterpart;
  /// The layer that made it: of the nodes since the last values with counterparts, a product if there is one.
  std::string node;
  std::string op;
  /// The power of the difference over that of the counterpart, which is 0 for equal values. The same for the
  /// noisiest of the values that the layer reads.
  double noise;
  double noise_before;
};

struct NoiseReport {
  /// In the model's order.
  std::vector<ValueNoise> values;
  /// Where the signal-to-noise ratio falls most. Empty if it falls nowhere.
  std::optional<std::size_t> worst;
};

/// Infinite without noise.
double decibels(double noise);
/// "31.5 dB", or "equal".
std::string describe_noise(double noise);

NoiseReport measure_noise(const Graph& graph, const std::vector<RealValue>& values,
                          const std::vector<RealValue>& others);

}  // namespace sardonyx::tools
