#include "backends/onednn/kernels/attention/heads.h"

#include <algorithm>
#include <cmath>

#include "backends/onednn/kernels/attention/rows.h"
#include "backends/onednn/kernels/tensor/rows.h"
#include "backends/onednn/kernels/thread_local.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

struct FreshRow : GrowingBuffer {};

void copy_past(const Heads& past, int64_t sequence, int64_t head, int64_t kept, int64_t written,
               const Heads& present) {
  const int64_t row_bytes = present.size * present.element_bytes(), end = std::max(kept, written);
  if (kept > 0) std::copy_n(past.row(sequence, head, 0), kept * row_bytes, present.row(sequence, head, 0));
  std::fill_n(present.row(sequence, head, end), (present.length - end) * row_bytes, std::byte{0});
}

}  // namespace

void Projection::read(int64_t sequence, int64_t head, int64_t index, float* to) const {
  float* const spare = to + size;
  simd::read_floats(type, row(sequence, head, index), size, to);
  if (bias != nullptr) {
    simd::read_floats(type, bias + head * size * element_bytes(), size, spare);
    std::transform(to, to + size, spare, to, std::plus());
  }
  if (gain != nullptr) {
    simd::normalize_rows({to, 0}, {to, 0}, 1, size, /*centre=*/false, epsilon);
    simd::read_floats(type, gain, size, spare);
    std::transform(to, to + size, spare, to, std::multiplies());
  }
  if (angles != nullptr) {
    const int64_t offset = angles->positions[sequence * length + index] * angles->stride * element_bytes();
    simd::read_floats(type, angles->cosines + offset, angles->pairs, spare);
    simd::read_floats(type, angles->sines + offset, angles->pairs, spare + angles->pairs);
    simd::rotate_pairs(to, spare, spare + angles->pairs, angles->pairs, angles->interleaved);
  }
}

void append_rows(const Heads* past, const Projection& fresh, std::span<const KeySpan> sequences,
                 const Heads& present, bool keeps_unused) {
  if (present.size == 0) return;
  const int64_t rows = past != nullptr ? present.length : fresh.length;
  parallel_for(std::ssize(sequences) * present.heads, grain_for(std::max<int64_t>(rows * present.size, 1)),
               [&](int64_t begin, int64_t end) {
                 auto* row = for_this_thread<FreshRow>().at_least<float>(2 * fresh.size);
                 for (int64_t index = begin; index < end; ++index) {
                   const int64_t sequence = index / present.heads, head = index % present.heads;
                   const int64_t first = sequences[sequence].past;
                   if (past != nullptr)
                     copy_past(*past, sequence, head, keeps_unused ? past->length : first,
                               first + fresh.length, present);
                   for (int64_t i = 0; i < fresh.length; ++i) {
                     fresh.read(sequence, head, i, row);
                     simd::write_floats(row, fresh.size, present.type,
                                        present.row(sequence, head, first + i));
                   }
                 }
               });
}

}  // namespace sardonyx::onednn
