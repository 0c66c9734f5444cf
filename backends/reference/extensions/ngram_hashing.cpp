#include "ops/extensions/ngram_hashing.h"

#include "backends/reference/control/sequence_bounds.h"
#include "backends/reference/extensions/families.h"
#include "backends/reference/math/scalar_arithmetic.h"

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

  /// For the n-grams that end with the last of `visible`. Those that are longer begin with `filler`.
  Ints hashes(std::span<const int64_t> visible, int64_t filler) const {
    const auto term = [&](int64_t age) {
      const int64_t product =
          scalar::multiply(age < std::ssize(visible) ? visible.rbegin()[age] : filler, multipliers_[age]);
      return is_narrow_ ? static_cast<int32_t>(product) : product;
    };
    Ints result(sizes_.size());
    int64_t mix = term(0);
    for (int64_t head = 0; head < std::ssize(result); ++head) {
      if (head % heads_per_ngram_ == 0) mix ^= term(head / heads_per_ngram_ + 1);
      const int64_t remainder = mix % sizes_[head];
      result[head] = scalar::add(remainder < 0 ? remainder + sizes_[head] : remainder, offsets_[head]);
    }
    return result;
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

    for (int64_t i = 1, first_visible = 0; i < std::ssize(ids); ++i) {
      call.context().check_cancelled();
      if (segments[i] != segments[i - 1] || (op.resets_on_eos && has_eos && ids[i - 1] == filler))
        first_visible = i;
      if (i < op.history) continue;
      const Ints hashes = hasher.hashes(std::span(ids).first(i + 1).subspan(first_visible), filler);
      narrow<int64_t>(hashes, call.output(0), (start + i - op.history) * std::ssize(hashes));
    }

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
