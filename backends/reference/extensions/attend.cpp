// Carries out an `AttentionCall`, one head and a few queries at a time.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/reference/attention/scores.h"
#include "backends/reference/extensions/attention_call.h"
#include "backends/reference/math/matrix_product.h"
#include "backends/reference/nn/softmax.h"
#include "core/threads/parallel.h"
#include "core/threads/workers.h"
#include "core/type_set.h"

namespace sardonyx::reference {
namespace {

constexpr int64_t kQueriesAtOnce = 48;

/// Of all the tokens, one after another. Every head uses them.
std::vector<double> read_all_angles(const Rotation& rotation) {
  const int64_t size = rotation.angles_size();
  std::vector<double> angles(rotation.token_count() * size);
  for (int64_t token = 0; token < rotation.token_count(); ++token) {
    rotation.read_angles(token, std::span(angles).subspan(token * size, size));
  }
  return angles;
}

void normalize(const AttentionCall::Operand& operand, std::span<double> row) {
  const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  const double factor = 1 / std::sqrt(squares / static_cast<double>(operand.size) + operand.norm_epsilon);
  for (int64_t i = 0; i < operand.size; ++i) row[i] = row[i] * factor * operand.norm_weights[i];
}

class HeadWorker {
 public:
  HeadWorker(const AttentionCall& attention, const KernelCall& call, std::span<const double> angles)
      : attention_(attention),
        call_(call),
        angles_(angles),
        result_(HeadRows::of(call.output(0), attention.query.heads)) {}

  void run(int64_t begin, int64_t end) {
    const int64_t heads = attention_.query.heads, group = heads / attention_.key.heads;
    for (int64_t index = begin; index < end; ++index) {
      sequence_ = index / heads;
      head_ = index % heads;
      if (index == begin || head_ % group == 0)
        take_keys_and_values(head_ / group, /*stores=*/head_ % group == 0);
      for (int64_t first = 0; first < attention_.query.length; first += kQueriesAtOnce) {
        call_.context().check_cancelled();
        answer_queries(first, std::min(kQueriesAtOnce, attention_.query.length - first));
      }
      // Without queries, only the first head of a group has anything to do.
      if (attention_.query.length == 0) index += group - 1 - head_ % group;
    }
  }

 private:
  const AttentionCall::Sequence& sequence() const { return attention_.sequences[sequence_]; }
  int64_t key_count() const { return sequence().past + attention_.key.length - sequence().idle_tokens; }
  /// Among the keys.
  int64_t position_of(int64_t query) const { return sequence().past + sequence().query_shift + query; }
  int64_t clamped(int64_t key) const { return std::clamp<int64_t>(key, 0, key_count()); }
  int64_t columns() const { return key_count() + (attention_.sinks.empty() ? 0 : 1); }

  std::span<double> spare(int64_t count) {
    if (std::ssize(spare_) < count) spare_.resize(count);
    return std::span(spare_).first(count);
  }

  void read_rows(const AttentionCall::Operand& operand, int64_t head, int64_t first, int64_t rows,
                 double* to) {
    for (int64_t i = 0; i < rows; ++i) {
      const std::span<double> row(to + i * operand.size, operand.size);
      widen<double>(*operand.tensor, operand.offset_of(sequence_, head, first + i), row);
      if (operand.bias_offset) {
        const std::span<double> bias = spare(operand.size);
        widen<double>(*attention_.bias, *operand.bias_offset + head * operand.size, bias);
        std::ranges::transform(row, bias, row.begin(), std::plus());
      }
      if (!operand.norm_weights.empty()) normalize(operand, row);
      if (attention_.rotation && &operand != &attention_.value) {
        const int64_t token = sequence_ * operand.length + first + i,
                      size = attention_.rotation->angles_size();
        attention_.rotation->rotate(angles_.subspan(token * size, size), row);
      }
    }
  }

  /// Unused KV cache rows are zero-filled.
  void store(const AttentionCall::Operand& fresh, std::span<const double> rows, int64_t head,
             Tensor& present) const {
    if (present.size() == 0) return;
    const HeadRows target = HeadRows::of(present);
    const int64_t offset = target.offset_of(sequence_, head, 0),
                  width = std::ssize(present.bytes()) / present.size();
    const int64_t written = fresh.quantization ? 0 : std::ssize(rows);
    std::ranges::fill(
        present.mutable_bytes().subspan((offset + written) * width, (target.head_stride - written) * width),
        std::byte{0});
    if (fresh.quantization) return fresh.quantization->write(rows, present, offset);
    narrow<double>(rows, present, offset);
  }

  /// Puts the new keys or values after those of the past. They are rounded as the cache holds them.
  void join(const HeadRows& past, const AttentionCall::Operand& fresh, int64_t head, Tensor* present,
            std::vector<double>& buffer) {
    const int64_t kept = present != nullptr && attention_.shares_buffer ? past.length : sequence().past;
    buffer.resize(std::max(columns(), kept) * fresh.size);
    const auto rows = [&](int64_t first, int64_t end) {
      return std::span(buffer).subspan(first * fresh.size, (end - first) * fresh.size);
    };
    if (kept > 0 && fresh.quantization) {
      fresh.quantization->read(*past.tensor, past.offset_of(sequence_, head, 0), rows(0, kept));
    } else if (kept > 0) {
      widen<double>(*past.tensor, past.offset_of(sequence_, head, 0), rows(0, kept));
    }
    const std::span<double> recent = rows(sequence().past, key_count());
    read_rows(fresh, head, 0, key_count() - sequence().past, recent.data());
    if (fresh.quantization) {
      fresh.quantization->quantize(head, recent);
    } else if (const ElementType type = fresh.tensor->type(); kHalfFloats.contains(type)) {
      widen<double>(make_tensor<double>(type, {std::ssize(recent)}, recent), 0, recent);
    }
    if (present != nullptr)
      store(fresh, rows(sequence().evicted_after - sequence().evicted_before, std::max(kept, key_count())),
            head, *present);
    if (fresh.quantization) fresh.quantization->dequantize(head, rows(0, key_count()));
    for (int64_t row = 0; !attention_.ancestors.empty() && row < sequence().past; ++row)
      widen<double>(*past.tensor, past.offset_of(attention_.ancestors[sequence_][row], head, row),
                    rows(row, row + 1));
    // The sink.
    std::ranges::fill(rows(key_count(), columns()), 0);
  }

  void take_keys_and_values(int64_t head, bool stores) {
    const auto present = [&](int output) {
      return stores && call_.has_output(output) ? &call_.output(output) : nullptr;
    };
    join(attention_.past_key, attention_.key, head, present(1), keys_);
    join(attention_.past_value, attention_.value, head, present(2), values_);
    if (attention_.query.length == 0) return;
    // Rows that no query sees may hold anything, and a weight of 0 would pass on a NaN.
    const int64_t size = attention_.value.size;
    std::fill_n(values_.begin(), sight_of(0).first * size, 0);
    std::fill(values_.begin() + sight_of(attention_.query.length - 1).second * size, values_.end(), 0);
  }

  void add_mask(const AttentionCall::Mask& mask, int64_t query, std::span<double> scores) {
    const Shape& strides = mask.strides;
    const std::span<double> terms = spare(std::ssize(scores));
    const int64_t width = mask.tensor->rank() > 0 ? mask.tensor->shape().back() : 1;
    const int64_t given = std::min(width, std::ssize(scores));
    const int64_t row = mask.offset + sequence_ * strides[0] + head_ * strides[1] + query * strides[2];
    widen<double>(*mask.tensor, row + sequence().evicted_before, terms.first(given));
    const auto masked = attention_.masked_score;
    if (mask.is_flags)
      std::ranges::transform(terms.first(given), terms.begin(),
                             [=](double flag) { return flag > 0 ? 0 : masked; });
    if (given < std::ssize(scores)) std::ranges::fill(terms.subspan(given), terms[0]);
    std::ranges::transform(scores, terms, scores.begin(), std::plus());
  }

  void hide_unlisted_blocks(int64_t query, std::span<double> scores) {
    const int64_t size = attention_.block_size;
    const std::span<double> all = spare(std::ssize(scores));
    std::ranges::copy(scores, all.begin());
    std::ranges::fill(scores, kHiddenScore);
    for (const int64_t block :
         attention_.layouts[head_ % attention_.layouts.size()][position_of(query) / size]) {
      const int64_t first = clamped(block * size), end = clamped(block * size + size);
      std::copy(all.begin() + first, all.begin() + end, scores.begin() + first);
    }
  }

  /// The first key that is in the query's sight, and the end of those.
  std::pair<int64_t, int64_t> sight_of(int64_t query) const {
    const int64_t next = position_of(query) + 1;
    const bool sees_all = attention_.last_query_sees_all && query + 1 == attention_.query.length;
    int64_t end = attention_.causal && !sees_all ? clamped(next) : key_count();
    if (attention_.masked_score == kHiddenScore) end = std::min(end, clamped(sequence().end_key));
    return {attention_.window >= 0 ? std::min(end, clamped(next - attention_.window)) : 0, end};
  }

  void adjust_scores(int64_t query, std::span<double> row) {
    const std::span<double> scores = row.first(key_count());
    const auto cap = attention_.softcap;
    if (cap != 0)
      std::ranges::transform(scores, scores.begin(),
                             [=](double score) { return cap * std::tanh(score / cap); });
    for (const AttentionCall::Mask& mask : attention_.masks) add_mask(mask, query, scores);

    const int64_t first = clamped(sequence().first_key), end = std::max(first, clamped(sequence().end_key));
    const auto masked = attention_.masked_score;
    for (const std::span<double> padding : {scores.first(first), scores.subspan(end)}) {
      for (double& score : padding) score = masked == kHiddenScore ? kHiddenScore : score + masked;
    }
    const auto [first_seen, end_seen] = sight_of(query);
    std::ranges::fill(scores.first(first_seen), kHiddenScore);
    std::ranges::fill(scores.subspan(end_seen), kHiddenScore);
    if (!attention_.layouts.empty()) hide_unlisted_blocks(query, scores);
    if (!attention_.sinks.empty()) row.back() = attention_.sinks[head_];
  }

  void report_scores(int64_t query, std::span<const double> scores) {
    const HeadRows target = HeadRows::of(call_.output(3));
    const std::span<double> row = spare(target.size);
    std::ranges::fill(row, attention_.score_output.hidden);
    if (!scores.empty()) {
      const auto [first, end] = sight_of(query);
      std::copy(scores.begin() + first, scores.begin() + end,
                row.begin() + sequence().evicted_before + first);
    }
    narrow<double>(row, call_.output(3), target.offset_of(sequence_, head_, query));
  }

  void score_query(int64_t query, std::span<double> row) {
    const bool is_reported = call_.has_output(3), is_after_softmax = attention_.score_output.is_after_softmax;
    if (query >= attention_.query.length - sequence().idle_tokens) {
      std::ranges::fill(row, 0);
      if (is_reported) report_scores(query, {});
      return;
    }
    adjust_scores(query, row);
    if (is_reported && !is_after_softmax) report_scores(query, row);
    scores_to_weights(row, softmax_in_place);
    if (is_reported && is_after_softmax) report_scores(query, row);
  }

  void answer_queries(int64_t first, int64_t rows) {
    queries_.resize(rows * attention_.query.size);
    scores_.assign(rows * columns(), 0);
    results_.assign(rows * result_.size, 0);
    read_rows(attention_.query, head_, first, rows, queries_.data());
    for (double& element : queries_) element *= attention_.scale;
    if (columns() > 0) {
      multiply_add<double>(
          {.rows = rows, .depth = attention_.key.size, .columns = columns()}, {queries_},
          {.values = std::span(keys_).first(columns() * attention_.key.size), .transposed = true}, scores_);
      for (int64_t i = 0; i < rows; ++i)
        score_query(first + i, std::span(scores_).subspan(i * columns(), columns()));
      multiply_add<double>({.rows = rows, .depth = columns(), .columns = result_.size}, {scores_},
                           {std::span(values_).first(columns() * result_.size)}, results_);
    }
    for (int64_t i = 0; i < rows; ++i) {
      narrow<double>(std::span(results_).subspan(i * result_.size, result_.size), call_.output(0),
                     result_.offset_of(sequence_, head_, first + i));
    }
  }

  const AttentionCall& attention_;
  const KernelCall& call_;
  std::span<const double> angles_;
  HeadRows result_;
  int64_t sequence_ = 0;
  int64_t head_ = 0;
  std::vector<double> keys_, values_, queries_, scores_, results_, spare_;
};

}  // namespace

void attend(const AttentionCall& attention, const KernelCall& call) {
  const int64_t keys = attention.past_key.length + attention.key.length + 1;
  const int64_t row_elements = 2 * (attention.key.size + attention.value.size) + kQueriesAtOnce;
  call.context().require_memory(byte_size(ElementType::Float64, Shape{worker_count(), keys, row_elements}));
  const std::vector<double> angles =
      attention.rotation ? read_all_angles(*attention.rotation) : std::vector<double>();
  parallel_for(std::ssize(attention.sequences) * attention.query.heads,
               grain_for(checked_multiply(keys, attention.query.length + row_elements)),
               [&](int64_t begin, int64_t end) { HeadWorker(attention, call, angles).run(begin, end); });
}

}  // namespace sardonyx::reference
