// Decision trees in which every test is one comparison of integers, and a step is an addition.
//
// A walk has no branch to mispredict, so eight go side by side and hide each other's loads. Gathers in vector
// registers would make the same loads.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace sardonyx::onednn {

using std::int64_t;

/// Orders numbers as integers, with both zeros alike. It must not be NaN.
constexpr int64_t key_of(double number) {
  const auto bits = std::bit_cast<int64_t>(number);
  return bits >= 0 ? bits : std::numeric_limits<int64_t>::min() - bits;
}

inline constexpr int64_t kLowestKey = key_of(-std::numeric_limits<double>::infinity()),
                         kHighestKey = key_of(std::numeric_limits<double>::infinity());

struct CompactForest {
  /// A row's key in one slot is that of a feature. A test sends NaN either way by choosing its slot.
  struct Slot {
    int64_t feature;
    /// Just outside the keys of numbers.
    int64_t key_of_nan;
  };

  /// The next node is `first_child`, or the one after it if the slot's key is above the threshold. A leaf is
  /// its own child, and its threshold is `kLeaf` plus the index of its first vote.
  struct Node {
    int64_t threshold;
    std::uint32_t slot;
    std::uint32_t first_child;
  };
  static constexpr int64_t kLeaf = kHighestKey + 1;

  struct Vote {
    double weight;
    /// One past the last target for a leaf that has no vote.
    std::uint32_t target;
    bool is_last;
  };

  enum class Combine : std::uint8_t { Sum, Min, Max };

  /// The first `trees` are the roots.
  std::vector<Node> nodes;
  int64_t trees = 0;
  std::vector<Slot> slots;
  std::vector<Vote> votes;
  int64_t targets = 0;
  Combine combine = Combine::Sum;
};

/// Fills in one key for each slot.
void make_keys(const CompactForest& forest, std::span<const double> features, int64_t* keys);

/// Combines the votes for each row in the order of the trees, into `targets + 1` scores for each. For a
/// minimum or a maximum, `has_vote` must be as large, and start as zeros. For a sum the scores must.
void gather_votes(const CompactForest& forest, const int64_t* keys, int64_t rows, double* scores,
                  std::uint8_t* has_vote);

}  // namespace sardonyx::onednn
