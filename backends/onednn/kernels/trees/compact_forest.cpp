#include "backends/onednn/kernels/trees/compact_forest.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace sardonyx::onednn {
namespace {

using Node = CompactForest::Node;
using Combine = CompactForest::Combine;

constexpr int kLanes = kRowsInGroup;
using Lanes = std::array<std::size_t, kLanes>;

int64_t first_key_of(const CompactForest& forest, int64_t row) {
  return row / kLanes * kLanes * std::ssize(forest.slots) + row % kLanes;
}

/// Takes each lane from its node to a leaf. The keys of neighbouring lanes are `Stride` apart.
template <int Stride>
[[gnu::noinline]] void walk(const Node* nodes, const Key* thresholds, const Key* keys, Lanes& places) {
  constexpr int kStepsBetweenLooks = 3;
  Lanes at = places;
  for (std::size_t moving = 1; moving != 0;) {
#pragma GCC unroll 1
    for (int step = 0; step < kStepsBetweenLooks; ++step) {
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane) {
        const std::size_t offset = nodes[at[lane]].key_offset, child = nodes[at[lane]].first_child;
        at[lane] = child + (thresholds[at[lane]] < (keys + int64_t{lane} * Stride)[offset] ? 1 : 0);
      }
    }
    moving = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane) moving |= nodes[at[lane]].first_child ^ at[lane];
  }
#pragma GCC unroll 8
  for (int lane = 0; lane < kLanes; ++lane) places[lane] = at[lane];
}

template <Combine How>
[[gnu::always_inline]] inline void add_votes(const CompactForest& forest, std::size_t leaf,
                                             int64_t first_score, double* scores, std::uint8_t* has_vote) {
  for (const auto* vote = &forest.votes[forest.thresholds[leaf] - CompactForest::kLeaf];; ++vote) {
    const int64_t at = first_score + vote->target;
    if constexpr (How == Combine::Sum) {
      scores[at] += vote->weight;
    } else {
      const double best =
          How == Combine::Min ? std::min(scores[at], vote->weight) : std::max(scores[at], vote->weight);
      scores[at] = has_vote[at] != 0 ? best : vote->weight;
      has_vote[at] = 1;
    }
    if (vote->is_last) return;
  }
}

template <Combine How>
void gather(const CompactForest& forest, const Key* keys, int64_t rows, double* scores,
            std::uint8_t* has_vote) {
  const int64_t width = forest.targets + 1, in_lanes = rows / kLanes * kLanes;
  Lanes at;
  // Tree by tree, so that each stays in the first-level cache while the rows pass through it.
  for (int64_t tree = 0; tree < forest.trees; ++tree) {
    for (int64_t row = 0; row < in_lanes; row += kLanes) {
      at.fill(tree);
      walk<1>(forest.nodes.data(), forest.thresholds.data(), keys + first_key_of(forest, row), at);
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane)
        add_votes<How>(forest, at[lane], (row + lane) * width, scores, has_vote);
    }
  }
  // For the last few rows the lanes are trees.
  for (int64_t tree = 0; tree < forest.trees; tree += kLanes) {
    const int64_t count = std::min<int64_t>(kLanes, forest.trees - tree);
    for (int64_t row = in_lanes; row < rows; ++row) {
      for (int lane = 0; lane < kLanes; ++lane) at[lane] = tree + (lane < count ? lane : 0);
      walk<0>(forest.nodes.data(), forest.thresholds.data(), keys + first_key_of(forest, row), at);
      for (int lane = 0; lane < count; ++lane)
        add_votes<How>(forest, at[lane], row * width, scores, has_vote);
    }
  }
}

}  // namespace

void make_keys(const CompactForest& forest, std::span<const double> features, int64_t row, Key* keys) {
  for (int64_t at = first_key_of(forest, row); const auto& [feature, key_of_nan] : forest.slots) {
    keys[at] = std::isnan(features[feature]) ? key_of_nan : key_of(features[feature]);
    at += kLanes;
  }
}

void gather_votes(const CompactForest& forest, const Key* keys, int64_t rows, double* scores,
                  std::uint8_t* has_vote) {
  switch (forest.combine) {
    case Combine::Sum: return gather<Combine::Sum>(forest, keys, rows, scores, has_vote);
    case Combine::Min: return gather<Combine::Min>(forest, keys, rows, scores, has_vote);
    case Combine::Max: return gather<Combine::Max>(forest, keys, rows, scores, has_vote);
  }
}

}  // namespace sardonyx::onednn
