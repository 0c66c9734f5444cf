// Whatever its mode, a test is true for some ranges of keys. It becomes a binary search among their ends,
// which for the usual modes is one node.
#include "backends/onednn/bind/ml/compaction.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "core/error.h"

namespace sardonyx::onednn {
namespace {

using ops::Forest;
using Mode = Forest::Mode;

struct Ranges {
  /// For the lowest keys. The outcome changes above each of `ends`, which ascend.
  bool starts_true = false;
  std::vector<Key> ends;

  bool ends_true() const { return starts_true != (ends.size() % 2 == 1); }
  void add_point(double number) {
    if (std::isnan(number) || (!ends.empty() && ends.back() == key_of(number))) return;
    ends.insert(ends.end(), {key_of(number) - 1, key_of(number)});
  }
};

Ranges ranges_of(const Forest::Node& test) {
  Ranges ranges{.starts_true = test.mode == Mode::Unequal};
  if (test.mode == Mode::Member) {
    for (const double member : test.members) ranges.add_point(member);
  } else if (test.mode == Mode::Equal || test.mode == Mode::Unequal) {
    ranges.add_point(test.threshold);
  } else if (!std::isnan(test.threshold)) {
    const bool ends_before = test.mode == Mode::Below || test.mode == Mode::AtLeast;
    ranges = {test.mode == Mode::AtMost || test.mode == Mode::Below,
              {key_of(test.threshold) - (ends_before ? 1 : 0)}};
  }
  // NaN needs a range of its own if neither end has its outcome. A node needs an end in any case.
  if (ranges.starts_true != test.nan_is_true && ranges.ends_true() != test.nan_is_true)
    ranges.ends.push_back(kHighestKey);
  if (ranges.ends.empty()) ranges.ends = {kHighestKey, kHighestKey};
  return ranges;
}

class Compactor {
 public:
  explicit Compactor(const ops::TreeEnsemble& ensemble)
      : source_(ensemble.forest), places_(source_.nodes.size(), -1) {
    using Aggregate = ops::TreeEnsemble::Aggregate;
    using enum CompactForest::Combine;
    forest_.combine = ensemble.aggregate == Aggregate::Min   ? Min
                      : ensemble.aggregate == Aggregate::Max ? Max
                                                             : Sum;
    forest_.targets = ensemble.prediction.score_count;
    forest_.trees = std::ssize(source_.roots);
    add_nodes(source_.roots.size());
  }

  CompactForest run() && {
    for (int64_t tree = 0; tree < forest_.trees; ++tree) {
      // Level by level, so that the top of a tree, which every row passes, takes few cache lines.
      for (pending_.emplace_back(tree, source_.roots[tree]); !pending_.empty(); pending_.pop_front())
        fill(pending_.front().first, pending_.front().second);
    }
    if (forest_.slots.empty()) forest_.slots.push_back({0, 0});
    return std::move(forest_);
  }

 private:
  void add_nodes(std::size_t count) {
    if (forest_.nodes.size() + count > std::numeric_limits<std::int32_t>::max())
      fail(ErrorKind::LimitExceeded, "the trees have over 2^31 nodes");
    forest_.nodes.resize(forest_.nodes.size() + count);
    forest_.thresholds.resize(forest_.nodes.size());
  }

  void fill(int64_t place, int64_t index) {
    const Forest::Node& node = source_.nodes[index];
    if (places_[index] >= 0) {
      // A node with several parents is copied, and its children are shared.
      forest_.nodes[place] = forest_.nodes[places_[index]];
      forest_.thresholds[place] = forest_.thresholds[places_[index]];
    } else if (node.mode == Mode::Leaf) {
      forest_.nodes[place] = {0, static_cast<std::uint32_t>(place)};
      forest_.thresholds[place] = CompactForest::kLeaf + forest_.votes.size();
      for (const auto& [target, weight] : node.votes)
        forest_.votes.push_back({weight, static_cast<std::uint32_t>(target), false});
      if (node.votes.empty())
        forest_.votes.push_back({0, static_cast<std::uint32_t>(forest_.targets), false});
      forest_.votes.back().is_last = true;
    } else {
      const Ranges ranges = ranges_of(node);
      const Key key_of_nan = ranges.starts_true == node.nan_is_true ? kLowestKey - 1 : kHighestKey + 1;
      const auto [slot, is_new] = slots_.try_emplace({node.feature, key_of_nan}, forest_.slots.size());
      if (is_new) forest_.slots.push_back({node.feature, key_of_nan});
      search(place, node, slot->second, ranges.ends, ranges.starts_true);
    }
    places_[index] = place;
  }

  void search(int64_t place, const Forest::Node& test, std::uint32_t slot, std::span<const Key> ends,
              bool starts_true) {
    if (ends.empty()) {
      pending_.emplace_back(place, starts_true ? test.if_true : test.if_false);
      return;
    }
    const auto children = static_cast<std::uint32_t>(forest_.nodes.size());
    const std::size_t middle = ends.size() / 2;
    add_nodes(2);
    forest_.nodes[place] = {slot * kRowsInGroup, children};
    forest_.thresholds[place] = ends[middle];
    search(children, test, slot, ends.first(middle), starts_true);
    search(children + 1, test, slot, ends.subspan(middle + 1), starts_true == (middle % 2 == 1));
  }

  const Forest& source_;
  CompactForest forest_;
  /// For each node of the source, where a copy of it is, or -1.
  Ints places_;
  /// Places, and the nodes that are to go there.
  std::deque<std::pair<int64_t, int64_t>> pending_;
  std::map<std::pair<int64_t, Key>, std::uint32_t> slots_;
};

}  // namespace

CompactForest compact(const ops::TreeEnsemble& ensemble) { return Compactor(ensemble).run(); }

}  // namespace sardonyx::onednn
