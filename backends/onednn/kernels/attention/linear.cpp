#include "backends/onednn/kernels/attention/linear.h"

#include <algorithm>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/attention/linear.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

constexpr int kVectors = 4;
constexpr int64_t kColumns = kVectors * kLanes;

int64_t columns_at_once() { return kColumns; }

template <class Body>
HWY_INLINE void for_each_part(const Body& body) {
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) body(v, v * kLanes);
}

/// The product of a vector and the state, each of whose rows first goes through `update(row, part,
/// elements)`.
template <class Update>
HWY_INLINE void recall(const float* cue, int64_t rows, float* state, Vector (&sums)[kVectors],
                       const Update& update) {
  for (Vector& sum : sums) sum = splat(0);
  for (int64_t i = 0; i < rows; ++i, state += kColumns) {
    for_each_part([&](int v, int at)
                      HWY_ATTR { sums[v] = hn::MulAdd(splat(cue[i]), update(i, v, state + at), sums[v]); });
  }
}

HWY_FLATTEN void advance_columns(const RecurrentHead& shared, int64_t first, float* state) {
  const RecurrentHead head = shared;  // A copy, which stores cannot be taken to change.
  const int64_t count = std::min(kColumns, head.value_size - first), rows = head.key_size;
  std::fill_n(state, rows * kColumns, 0.F);
  for (int64_t i = 0; i < rows; ++i)
    std::copy_n(head.state + i * head.value_size + first, count, state + i * kColumns);
  static constexpr float kWhole = 1;
  for (int64_t token = 0; token < head.tokens; ++token) {
    const float *key = head.keys.row(token),
                *kept = head.kept.data != nullptr ? head.kept.row(token) : &kWhole;
    const auto decayed = [&](int64_t i, int /*part*/, const float* at)
                             HWY_ATTR { return hn::Mul(load(at), splat(kept[i * head.kept_step])); };
    float row[kColumns] = {};
    std::copy_n(head.values.row(token) + first, count, row);
    Vector delta[kVectors], sums[kVectors];
    for_each_part([&](int v, int at) HWY_ATTR { delta[v] = load(row + at); });
    if (head.beta.data != nullptr) {
      recall(key, rows, state, sums, decayed);
      for_each_part([&](int v, int /*at*/) HWY_ATTR {
        delta[v] = hn::Mul(hn::Sub(delta[v], sums[v]), splat(*head.beta.row(token)));
      });
    }
    for (int64_t reader = 0; reader < head.readers; ++reader) {
      const float* query = head.queries.row(token) + reader * rows;
      if (reader == 0) {
        recall(query, rows, state, sums, [&](int64_t i, int v, float* at) HWY_ATTR {
          const Vector next = hn::MulAdd(splat(key[i]), delta[v], decayed(i, v, at));
          store(next, at);
          return next;
        });
      } else {
        recall(query, rows, state, sums,
               [](int64_t /*row*/, int /*part*/, const float* at) HWY_ATTR { return load(at); });
      }
      for_each_part([&](int v, int at) HWY_ATTR { store(hn::Mul(sums[v], splat(head.scale)), row + at); });
      std::copy_n(row, count, head.results.row(token) + reader * head.value_size + first);
    }
  }
  for (int64_t i = 0; i < rows; ++i)
    std::copy_n(state + i * kColumns, count, head.state + i * head.value_size + first);
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

int64_t recurrent_columns() { return SARDONYX_DISPATCH(columns_at_once)(); }

void advance(const RecurrentHead& head, int64_t first_column, float* spare) {
  static const auto kernel = SARDONYX_DISPATCH(advance_columns);
  kernel(head, first_column, spare);
}

}  // namespace sardonyx::onednn::simd
#endif
