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

using Key = std::uint64_t;

/// Orders numbers as integers, with both zeros alike. It must not be NaN.
constexpr Key key_of(double number) {
  constexpr Key kSign = Key{1} << 63U;
  const auto bits = std::bit_cast<Key>(number);
  return bits < kSign ? bits + kSign : 0 - bits;
}

inline constexpr Key kLowestKey = key_of(-std::numeric_limits<double>::infinity()),
                     kHighestKey = key_of(std::numeric_limits<double>::infinity());

/// The keys of so many rows lie together, slot by slot.
inline constexpr int kRowsInGroup = 8;

struct CompactForest {
  /// A row's key in one slot is that of a feature. A test sends NaN either way by choosing its slot.
  struct Slot {
    int64_t feature;
    /// Just outside the keys of numbers.
    Key key_of_nan;
  };

  /// The next node is `first_child`, or the one after it if a key is above the node's threshold. A leaf is
  /// its own child, and its threshold is `kLeaf` plus the index of its first vote.
  struct Node {
    /// Its slot, times `kRowsInGroup`.
    std::uint32_t key_offset;
    std::uint32_t first_child;
  };
  static constexpr Key kLeaf = kHighestKey + 1;

  struct Vote {
    double weight;
    /// One past the last target for a leaf that has no vote.
    std::uint32_t target;
    bool is_last;
  };

  enum class Combine : std::uint8_t { Sum, Min, Max };

  /// The first `trees` are the roots.
  std::vector<Node> nodes;
  /// Apart from the nodes, so that one index addresses both without a shift.
  std::vector<Key> thresholds;
  int64_t trees = 0;
  std::vector<Slot> slots;
  std::vector<Vote> votes;
  int64_t targets = 0;
  Combine combine = Combine::Sum;
};

/// Fills in one row's key for each slot. `keys` has room for whole groups.
void make_keys(const CompactForest& forest, std::span<const double> features, int64_t row, Key* keys);

/// Combines the votes for each row in the order of the trees, into `targets + 1` scores for each. For a
/// minimum or a maximum, `has_vote` must be as large, and start as zeros. For a sum the scores must.
void gather_votes(const CompactForest& forest, const Key* keys, int64_t rows, double* scores,
                  std::uint8_t* has_vote);

}  // namespace sardonyx::onednn
