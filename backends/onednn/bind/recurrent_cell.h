// One step of an RNN, a GRU or an LSTM, for a batch of sequences.
#pragma once

#include <limits>
#include <vector>

#include "backends/onednn/kernels/gemm/weights.h"
#include "backends/onednn/planning/epilogue.h"

namespace sardonyx::onednn {

/// One direction of a layer.
struct RecurrentCell {
  enum class Kind { Rnn, Gru, GruLinearBeforeReset, Lstm };

  /// Each has a row for each sequence.
  struct Step {
    int64_t sequences;
    /// X Wᵀ + Wb, gate after gate.
    simd::Rows<const float> inputs;
    /// Rb, or null.
    const float* bias;
    simd::Rows<const float> previous;
    simd::Rows<float> next;
    /// An LSTM's cell state, and scratch for a GRU.
    simd::Rows<float> memory;
    /// Scratch, as wide as `inputs`.
    simd::Rows<float> gates;
  };

  Kind kind;
  /// The specification's f, g and h.
  std::vector<simd::ElementStep> activations;
  float clip;
  /// R, as one [hidden, hidden] matrix for each gate.
  std::vector<Weights> weights;

  const Panels& panels() const { return weights.front().panels; }

  /// Threads share the hidden units. `mirrored` takes them last to first: alternating it lets a step start
  /// with the weights that the one before has left in the cache.
  void advance(const Step& step, bool mirrored) const;
};

}  // namespace sardonyx::onednn
