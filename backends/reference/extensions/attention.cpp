#include "ops/extensions/attention.h"

#include <algorithm>

#include "backends/reference/extensions/attention_call.h"
#include "backends/reference/extensions/families.h"
#include "backends/reference/matrix_product.h"
#include "backends/reference/softmax.h"

namespace sardonyx::reference {
namespace {

class PlainArithmetic final : public HeadArithmetic<double> {
 public:
  void set_head(std::span<const double> keys, std::span<const double> values, int64_t count) override {
    keys_ = keys;
    values_ = values;
    count_ = count;
  }

  void score(std::span<const double> queries, int64_t rows, std::span<double> scores) override {
    std::ranges::fill(scores, 0);
    multiply_add<double>({.rows = rows, .depth = std::ssize(keys_) / count_, .columns = count_}, {queries},
                         {.values = keys_, .transposed = true}, scores);
  }

  void softmax(std::span<double> row) override { softmax_in_place(row); }

  void weigh(std::span<const double> weights, int64_t rows, std::span<double> results) override {
    std::ranges::fill(results, 0);
    multiply_add<double>({.rows = rows, .depth = count_, .columns = std::ssize(values_) / count_}, {weights},
                         {values_}, results);
  }

 private:
  std::span<const double> keys_, values_;
  int64_t count_ = 0;
};

void attention(const Operation& op, const KernelCall& call) {
  attend<double>(AttentionCall::of(op, call), call, [] { return std::make_unique<PlainArithmetic>(); });
}

}  // namespace

Family attention_extension_kernels() {
  return {
      {ops::MultiHeadAttention::kName, attention},
      {ops::GroupQueryAttention::kName, attention},
      {ops::kRotaryExtension, rotate_tokens<double>},
  };
}

}  // namespace sardonyx::reference
