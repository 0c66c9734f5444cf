#pragma once

#include <span>
#include <vector>

#include "backends/kernel_call.h"
#include "ops/nn/convolution.h"

namespace sardonyx::reference {

/// The patch matrix (see patches.h) of DeformConv, in which each tap is moved by an offset of its own, reads
/// between cells by linear interpolation, and is weighted by a mask.
class DeformedPatches {
 public:
  DeformedPatches(const ops::DeformConv& op, const ops::Window& window, const KernelCall& call);

  /// Reads the row for `tap` from column `first` on. `plane` counts the channels of all the images.
  void read(int64_t plane, int64_t tap, int64_t first, std::span<double> to) const;

 private:
  /// The value at `point`, where `offset` is the index so far, over the planes and the axes before `axis`.
  double interpolate(std::span<const double> point, int axis, int64_t offset) const;

  const ops::Window& window_;
  int64_t channels_per_group_;
  std::vector<double> image_;
  std::vector<double> offsets_;
  /// Empty for all ones.
  std::vector<double> mask_;
};

}  // namespace sardonyx::reference
