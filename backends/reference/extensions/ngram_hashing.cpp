#include "ops/extensions/ngram_hashing.h"

#include "backends/reference/control/sequence_bounds.h"
#include "backends/reference/extensions/families.h"
#include "backends/reference/math/scalar_arithmetic.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

using Op = ops::NGramHashMapping;

class Hasher {
 public:
  Hasher(const Op& op, const KernelCall& call)
      : heads_per_ngram_(op.heads_per_ngram),
        is_narrow_(call.input(0).type() == ElementType::Int32),
        multipliers_(widen<int64_t>(call.input(Op::kMultipliers))),
        sizes_(widen<int64_t>(call.input(Op::kVocabularySizes))),
        offsets_(call.has_input(Op::kHeadOffsets) ? widen<int64_t>(call.input(Op::kHeadOffsets))
                                                  : Ints(sizes_.size())) {
    for (const int64_t size : sizes_) {
      if (size < 1) invalid_input("vocab_sizes must be positive, but has {}", size);
    }
  }

  int64_t heads() const { return std::ssize(sizes_); }

  /// For the n-grams that end with the last of `visible`. Those that are longer begin with `filler`.
  void hash(std::span<const int64_t> visible, int64_t filler, int64_t* result) const {
    const auto term = [&](int64_t age) {
      const int64_t product =
          scalar::multiply(age < std::ssize(visible) ? visible.rbegin()[age] : filler, multipliers_[age]);
      return is_narrow_ ? static_cast<int32_t>(product) : product;
    };
    int64_t mix = term(0);
    for (int64_t head = 0, age = 0; head < heads(); ++head) {
      if (head == age * heads_per_ngram_) mix ^= term(++age);
      const int64_t remainder = mix % sizes_[head];
      result[head] = scalar::add(remainder < 0 ? remainder + sizes_[head] : remainder, offsets_[head]);
    }
  }

 private:
  int64_t heads_per_ngram_;
  /// Products wrap in the type of the ids.
  bool is_narrow_;
  Ints multipliers_, sizes_, offsets_;
};

void hash_ngrams(const Op& op, const KernelCall& call) {
  const Shape& shape = call.input(0).shape();
  const auto sequences = call.has_input(Op::kCumulativeLengths)
                             ? SequenceBounds::packed(call.input(Op::kCumulativeLengths), shape[0])
                             : SequenceBounds::uniform(shape[0], shape[1]);
  const Hasher hasher(op, call);
  const bool has_eos = call.has_input(Op::kEos);
  const int64_t filler = has_eos ? scalar_of<int64_t>(call.input(Op::kEos)) : op.pad_id;
  const Ints captured = sequences.captured(call.optional_input(Op::kCaptureCount), op.capture_capacity);

  for (int64_t b = 0; b < sequences.batch(); ++b) {
    const int64_t start = sequences.start(b), length = sequences.length(b);
    const auto after_history = [&](int past, int recent, int64_t missing) {
      Ints all(op.history + length, missing);
      if (call.has_input(past))
        widen<int64_t>(call.input(past), b * op.history, std::span(all).first(op.history));
      if (call.has_input(recent)) widen<int64_t>(call.input(recent), start, std::span(all).last(length));
      return all;
    };
    const Ints ids = after_history(Op::kPastIds, 0, filler);
    Ints segments = after_history(Op::kPastSegments, Op::kSegments, 0);
    if (!call.has_input(Op::kPastSegments) && length > 0)
      std::fill_n(segments.begin(), op.history, segments[op.history]);

    Ints first_visible(ids.size());
    for (int64_t i = 1; i < std::ssize(ids); ++i) {
      const bool resets =
          segments[i] != segments[i - 1] || (op.resets_on_eos && has_eos && ids[i - 1] == filler);
      first_visible[i] = resets ? i : first_visible[i - 1];
    }
    parallel_for(length, grain_for(8 * hasher.heads()), [&](int64_t begin, int64_t end) {
      Ints hashes(hasher.heads());
      for (int64_t token = begin, i = op.history + begin; token < end; ++token, ++i) {
        call.context().check_cancelled();
        hasher.hash(std::span(ids).first(i + 1).subspan(first_visible[i]), filler, hashes.data());
        narrow<int64_t>(hashes, call.output(0), (start + token) * hasher.heads());
      }
    });

    const auto store = [&](int output, int64_t row, std::span<const int64_t> state) {
      if (call.has_output(output)) narrow<int64_t>(state, call.output(output), row * op.history);
    };
    store(Op::kPresentIds, b, std::span(ids).last(op.history));
    store(Op::kPresentSegments, b, std::span(segments).last(op.history));
    for (int64_t slot = 0; slot < op.capture_capacity; ++slot) {
      Ints state(op.history, op.pad_id);
      if (slot < captured[b]) std::copy_n(ids.begin() + slot + 1, op.history, state.begin());
      store(Op::kStateUpdate, b * op.capture_capacity + slot, state);
    }
  }
}

}  // namespace

Family ngram_hashing_extension_kernels() {
  return {
      {"com.microsoft.NGramHashMapping", kernel<hash_ngrams>},
      {"com.microsoft.VarlenNGramHashMapping", kernel<hash_ngrams>},
  };
}

}  // namespace sardonyx::reference
