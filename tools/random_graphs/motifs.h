// A motif adds a few nodes that belong together, and returns their last result. It follows the operators'
// specifications, so a refusal is a fault. Where `Draft::slips` says so, it narrowly misses the pattern that
// a backend looks for.
#pragma once

#include <vector>

#include "tools/random_graphs/draft.h"

namespace sardonyx::random_graphs {

struct Motif {
  ValueId (*add)(Draft&);
  /// How often it is chosen, relative to the others.
  double weight;
  int first_opset = 0;
};

std::vector<Motif> cache_motifs();
std::vector<Motif> control_motifs();
std::vector<Motif> layer_motifs();
std::vector<Motif> movement_motifs();
std::vector<Motif> pattern_motifs();
std::vector<Motif> quantized_motifs();
std::vector<Motif> rewrite_motifs();

/// Up to `most` element-wise operations on the float32 value `x`. Some enlarge it, unless `keeps_shape`.
ValueId add_chain(Draft& draft, ValueId x, int64_t most, bool keeps_shape = false);

/// A float32 value that broadcasts to `shape`: new or old, constant or not.
ValueId operand_for(Draft& draft, const Shape& shape, double low = -1, double high = 1);

/// Layer or RMS normalisation over trailing axes, as exporters spell it out. `x` has an axis.
ValueId decompose_normalization(Draft& draft, ValueId x);

/// A QuantizeLinear and the DequantizeLinear that undoes it.
ValueId fake_quantize(Draft& draft, ValueId x);

/// Random `strides`, `dilations` and padding with which the window fits the spatial axes of `input`.
Attributes window_for(Draft& draft, const Shape& input, const Ints& kernel, bool may_dilate = true);

}  // namespace sardonyx::random_graphs
