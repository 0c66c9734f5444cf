#include "backends/onednn/kernels/trees/compact_forest.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace sardonyx::onednn {
namespace {

using Node = CompactForest::Node;
using Combine = CompactForest::Combine;

constexpr int kLanes = 8;
using Lanes = std::array<std::uint32_t, kLanes>;

/// Takes each lane from its node to a leaf. The keys of neighbouring lanes are `stride` apart.
[[gnu::always_inline]] inline void walk(const Node* nodes, const int64_t* keys, int64_t stride, Lanes& at) {
  constexpr int kStepsBetweenLooks = 3;
  for (bool has_arrived = false; !has_arrived;) {
#pragma GCC unroll 1
    for (int step = 0; step < kStepsBetweenLooks; ++step) {
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane) {
        const Node& node = nodes[at[lane]];
        at[lane] = node.first_child + (keys[lane * stride + node.slot] > node.threshold ? 1 : 0);
      }
    }
    std::uint32_t moving = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane) moving |= nodes[at[lane]].first_child ^ at[lane];
    has_arrived = moving == 0;
  }
}

template <Combine How>
[[gnu::always_inline]] inline void add_votes(const CompactForest& forest, std::uint32_t leaf,
                                             int64_t first_score, double* scores, std::uint8_t* has_vote) {
  for (const auto* vote = &forest.votes[forest.nodes[leaf].threshold - CompactForest::kLeaf];; ++vote) {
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
void gather(const CompactForest& forest, const int64_t* keys, int64_t rows, double* scores,
            std::uint8_t* has_vote) {
  const int64_t slots = std::ssize(forest.slots), width = forest.targets + 1,
                in_lanes = rows / kLanes * kLanes;
  Lanes at;
  // Tree by tree, so that each stays in the first-level cache while the rows pass through it.
  for (int64_t tree = 0; tree < forest.trees; ++tree) {
    for (int64_t row = 0; row < in_lanes; row += kLanes) {
      at.fill(tree);
      walk(forest.nodes.data(), keys + row * slots, slots, at);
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
      walk(forest.nodes.data(), keys + row * slots, 0, at);
      for (int lane = 0; lane < count; ++lane)
        add_votes<How>(forest, at[lane], row * width, scores, has_vote);
    }
  }
}

}  // namespace

void make_keys(const CompactForest& forest, std::span<const double> features, int64_t* keys) {
  for (const auto& [feature, key_of_nan] : forest.slots)
    *keys++ = std::isnan(features[feature]) ? key_of_nan : key_of(features[feature]);
}

void gather_votes(const CompactForest& forest, const int64_t* keys, int64_t rows, double* scores,
                  std::uint8_t* has_vote) {
  switch (forest.combine) {
    case Combine::Sum: return gather<Combine::Sum>(forest, keys, rows, scores, has_vote);
    case Combine::Min: return gather<Combine::Min>(forest, keys, rows, scores, has_vote);
    case Combine::Max: return gather<Combine::Max>(forest, keys, rows, scores, has_vote);
  }
}

}  // namespace sardonyx::onednn
