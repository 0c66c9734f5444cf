// The regions of interest that MaxRoiPool and RoiAlign pool.
#pragma once

#include <vector>

#include "backends/kernel_call.h"
#include "ops/nn/detection.h"

namespace sardonyx::reference {

/// About what it takes to say which elements a bin covers along one side.
inline constexpr int64_t kBytesPerBin = 128;

/// In elements of the input.
struct Region {
  int64_t image;
  double left, top, right, bottom;
};

/// Throws for one that is not finite or not in the batch.
std::vector<Region> read_regions(const ops::RoiBins& bins, const KernelCall& call);

// RoiAlign interpolates at evenly spaced samples. Those more than an element outside the image count as 0.

/// The weights that one element gets from the samples around it.
struct Share {
  int64_t index;
  double total, least, most;
};

/// Along one side of a bin. Samples are gathered by element, so that a finer grid does not make pooling
/// dearer.
struct Samples {
  int64_t count = 0;
  int64_t inside = 0;
  std::vector<Share> shares;

  bool all_inside() const { return count > 0 && inside == count; }
  void add(int64_t index, double weight);
};

std::vector<Samples> cut_into_samples(const ops::RoiAlign& op, double start, double end, int64_t bins,
                                      int64_t size);

}  // namespace sardonyx::reference
