// Carries out an `AttentionCall`, one head and a few queries at a time.
#include <algorithm>
#include <cmath>

#include "backends/reference/extensions/attention_call.h"
#include "backends/reference/scores.h"
#include "core/parallel.h"
#include "core/workers.h"

namespace sardonyx::reference {
namespace {

constexpr int64_t kQueriesAtOnce = 48;

/// Of all the tokens, one after another. Every head uses them.
template <class T>
std::vector<T> read_all_angles(const Rotation& rotation) {
  const int64_t size = rotation.angles_size();
  std::vector<T> angles(rotation.token_count() * size);
  for (int64_t token = 0; token < rotation.token_count(); ++token) {
    rotation.read_angles(token, std::span(angles).subspan(token * size, size));
  }
  return angles;
}

template <class T>
class HeadWorker {
 public:
  HeadWorker(const AttentionCall& attention, const KernelCall& call, std::span<const T> angles,
             std::unique_ptr<HeadArithmetic<T>> arithmetic)
      : attention_(attention),
        call_(call),
        angles_(angles),
        arithmetic_(std::move(arithmetic)),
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
  static constexpr auto kHidden = static_cast<T>(kHiddenScore);

  const AttentionCall::Sequence& sequence() const { return attention_.sequences[sequence_]; }
  int64_t key_count() const { return sequence().past + attention_.key.length; }
  int64_t columns() const { return key_count() + (attention_.sinks.empty() ? 0 : 1); }

  std::span<T> spare(int64_t count) {
    if (std::ssize(spare_) < count) spare_.resize(count);
    return std::span(spare_).first(count);
  }

  void read_rows(const AttentionCall::Operand& operand, int64_t head, int64_t first, int64_t rows, T* to) {
    for (int64_t i = 0; i < rows; ++i) {
      const std::span<T> row(to + i * operand.size, operand.size);
      read_elements(*operand.tensor, operand.offset_of(sequence_, head, first + i), row);
      if (operand.bias_offset) {
        const std::span<T> bias = spare(operand.size);
        read_elements(*attention_.bias, *operand.bias_offset + head * operand.size, bias);
        std::ranges::transform(row, bias, row.begin(), std::plus());
      }
      if (attention_.rotation && &operand != &attention_.value) {
        const int64_t token = sequence_ * operand.length + first + i,
                      size = attention_.rotation->angles_size();
        attention_.rotation->rotate(angles_.subspan(token * size, size), row);
      }
    }
  }

  // The present may have room for more rows than there are, which get zeros.
  void join(const HeadRows& past, const AttentionCall::Operand& fresh, int64_t head, Tensor* present,
            std::vector<T>& rows) {
    const int64_t kept = sequence().past * fresh.size;
    const HeadRows target = present != nullptr ? HeadRows::of(*present) : HeadRows{};
    rows.resize(std::max(columns(), target.length) * fresh.size);
    if (kept > 0)
      read_elements(*past.tensor, past.offset_of(sequence_, head, 0), std::span(rows).first(kept));
    read_rows(fresh, head, 0, fresh.length, rows.data() + kept);
    std::fill(rows.begin() + key_count() * fresh.size, rows.end(), 0);
    if (present != nullptr)
      write_elements<T>(std::span(rows).first(target.length * fresh.size), *present,
                        target.offset_of(sequence_, head, 0));
  }

  void take_keys_and_values(int64_t head, bool stores) {
    const auto present = [&](int output) {
      return stores && call_.has_output(output) ? &call_.output(output) : nullptr;
    };
    join(attention_.past_key, attention_.key, head, present(1), keys_);
    join(attention_.past_value, attention_.value, head, present(2), values_);
    if (columns() == 0) return;
    arithmetic_->set_head(std::span(keys_).first(columns() * attention_.key.size),
                          std::span(values_).first(columns() * attention_.value.size), columns());
  }

  void add_mask(const AttentionCall::Mask& mask, int64_t query, std::span<T> scores) {
    const Shape& strides = mask.strides;
    const std::span<T> terms = spare(std::ssize(scores));
    const int64_t width = mask.tensor->rank() > 0 ? mask.tensor->shape().back() : 1;
    const int64_t given = std::min(width, std::ssize(scores));
    read_elements(*mask.tensor, sequence_ * strides[0] + head_ * strides[1] + query * strides[2],
                  terms.first(given));
    const auto masked = static_cast<T>(attention_.masked_score);
    if (mask.is_flags)
      std::ranges::transform(terms.first(given), terms.begin(),
                             [=](T flag) { return flag > 0 ? 0 : masked; });
    if (given < std::ssize(scores)) std::ranges::fill(terms.subspan(given), terms[0]);
    std::ranges::transform(scores, terms, scores.begin(), std::plus());
  }

  void adjust_scores(int64_t query, std::span<T> row) {
    const std::span<T> scores = row.first(key_count());
    const auto clamped = [&](int64_t key) { return std::clamp<int64_t>(key, 0, key_count()); };
    const auto cap = static_cast<T>(attention_.softcap);
    if (cap != 0)
      std::ranges::transform(scores, scores.begin(), [=](T score) { return cap * std::tanh(score / cap); });
    for (const AttentionCall::Mask& mask : attention_.masks) add_mask(mask, query, scores);

    const int64_t first = clamped(sequence().first_key), end = std::max(first, clamped(sequence().end_key));
    const auto masked = static_cast<T>(attention_.masked_score);
    for (const std::span<T> padding : {scores.first(first), scores.subspan(end)}) {
      for (T& score : padding) score = masked == kHidden ? kHidden : score + masked;
    }
    const int64_t next_position = sequence().past + query + 1;
    if (attention_.causal) std::ranges::fill(scores.subspan(clamped(next_position)), kHidden);
    if (attention_.window >= 0)
      std::ranges::fill(scores.first(clamped(next_position - attention_.window)), kHidden);
    if (!attention_.sinks.empty()) row.back() = static_cast<T>(attention_.sinks[head_]);
  }

  void answer_queries(int64_t first, int64_t rows) {
    queries_.resize(rows * attention_.query.size);
    scores_.resize(rows * columns());
    results_.assign(rows * result_.size, 0);
    read_rows(attention_.query, head_, first, rows, queries_.data());
    for (T& element : queries_) element *= static_cast<T>(attention_.scale);
    if (columns() > 0) {
      arithmetic_->score(queries_, rows, scores_);
      for (int64_t i = 0; i < rows; ++i) {
        const std::span<T> row = std::span(scores_).subspan(i * columns(), columns());
        adjust_scores(first + i, row);
        scores_to_weights(row, [&](std::span<T> visible) { arithmetic_->softmax(visible); });
      }
      arithmetic_->weigh(scores_, rows, results_);
    }
    for (int64_t i = 0; i < rows; ++i) {
      write_elements<T>(std::span(results_).subspan(i * result_.size, result_.size), call_.output(0),
                        result_.offset_of(sequence_, head_, first + i));
    }
  }

  const AttentionCall& attention_;
  const KernelCall& call_;
  std::span<const T> angles_;
  std::unique_ptr<HeadArithmetic<T>> arithmetic_;
  HeadRows result_;
  int64_t sequence_ = 0;
  int64_t head_ = 0;
  std::vector<T> keys_, values_, queries_, scores_, results_, spare_;
};

}  // namespace

template <class T>
void attend(const AttentionCall& attention, const KernelCall& call,
            FunctionRef<std::unique_ptr<HeadArithmetic<T>>()> make_arithmetic) {
  const int64_t keys = attention.past_key.length + attention.key.length + 1;
  const int64_t row_elements = 2 * (attention.key.size + attention.value.size) + kQueriesAtOnce;
  call.context().require_room(byte_size(element_type_of<T>, Shape{worker_count(), keys, row_elements}));
  const std::vector<T> angles =
      attention.rotation ? read_all_angles<T>(*attention.rotation) : std::vector<T>();
  parallel_for(std::ssize(attention.sequences) * attention.query.heads,
               grain_for(checked_multiply(keys, attention.query.length + row_elements)),
               [&](int64_t begin, int64_t end) {
                 HeadWorker<T>(attention, call, angles, make_arithmetic()).run(begin, end);
               });
}

template void attend(const AttentionCall&, const KernelCall&,
                     FunctionRef<std::unique_ptr<HeadArithmetic<float>>()>);
template void attend(const AttentionCall&, const KernelCall&,
                     FunctionRef<std::unique_ptr<HeadArithmetic<double>>()>);

}  // namespace sardonyx::reference
