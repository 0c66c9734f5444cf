// Where each position along one axis of Resize's output comes from.
#pragma once

#include <vector>

#include "backends/reference/nn/interpolation.h"
#include "core/function_ref.h"
#include "ops/nn/resize.h"

namespace sardonyx::reference {

struct ResizeAxis {
  const ops::Resize* op;
  int64_t input_size;
  int64_t output_size;
  /// The scale, as a fraction. A coordinate then takes a single division of exact numbers, so one that is
  /// midway between two elements comes out exactly so: 14 resized to 9 samples 6.5, not 6.499999.
  double numerator = 1;
  double denominator = 1;
  /// The region to crop to, as shares of the input.
  double start = 0;
  double end = 1;

  bool is_unchanged() const { return numerator == denominator && start == 0 && end == 1; }

  /// The coordinate in the input of position `i` of the output.
  double source(int64_t i) const;
  /// Whether `i` gets the extrapolation value, in which case the next two give nothing of use.
  bool is_outside(int64_t i) const;
  int64_t nearest(int64_t i) const;
  std::vector<Tap> taps(int64_t i) const;
};

/// One for every axis of the input. `operand` gives the node's roi, scales or sizes, or null for an absent
/// one.
std::vector<ResizeAxis> resize_axes(const ops::Resize& op, ShapeView input, ShapeView output,
                                    FunctionRef<const Tensor*(int)> operand);

}  // namespace sardonyx::reference
