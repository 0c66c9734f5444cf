// Rotary position embedding.
#pragma once

#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "backends/kernel_call.h"
#include "backends/reference/attention/head_rows.h"

namespace sardonyx::reference {

class Rotation {
 public:
  /// `positions` has a row of the tables for each token of each sequence. Throws unless they all exist.
  Rotation(const Tensor& cosines, const Tensor& sines, Ints positions, int64_t pairs, bool interleaved);

  int64_t token_count() const { return std::ssize(positions_); }
  /// How many numbers a token's angles take: its cosines, and then its sines.
  int64_t angles_size() const { return 2 * pairs_; }

  void read_angles(int64_t token, std::span<double> angles) const;

  void rotate(std::span<const double> angles, std::span<double> row) const {
    const std::span<const double> cosine = angles.first(pairs_), sine = angles.last(pairs_);
    const auto turn = [&](int64_t i, double& a, double& b) {
      std::tie(a, b) = std::pair(cosine[i] * a - sine[i] * b, sine[i] * a + cosine[i] * b);
    };
    if (interleaved_) {
      for (int64_t i = 0; i < pairs_; ++i) turn(i, row[2 * i], row[2 * i + 1]);
    } else {
      for (int64_t i = 0; i < pairs_; ++i) turn(i, row[i], row[pairs_ + i]);
    }
  }

  /// Rotates every head of every token into `result`, which is laid out as `rows` is.
  void apply(const HeadRows& rows, Tensor& result) const;

 private:
  const Tensor* cosines_;
  const Tensor* sines_;
  Ints positions_;
  int64_t pairs_;
  bool interleaved_;
};

/// From [batch or 1, length or 1], or else counting up from the tensor's first element.
Ints token_positions(const Tensor& given, int64_t batch, int64_t length, bool counts_up);

/// Without `heads`, a head of an input of rank 3 has a pair for each column of the tables.
HeadRows rows_to_rotate(const Tensor& x, std::optional<int64_t> heads, const Tensor& cosines);

/// Runs either RotaryEmbedding.
void rotate_tokens(const Operation& op, const KernelCall& call);

}  // namespace sardonyx::reference
