#pragma once

#include <optional>
#include <vector>

#include "core/shape.h"

namespace sardonyx::ops {

struct GateActivation {
  enum class Kind {
    Relu,
    Tanh,
    Sigmoid,
    Affine,
    LeakyRelu,
    ThresholdedRelu,
    ScaledTanh,
    HardSigmoid,
    Elu,
    Softsign,
    Softplus,
  };

  Kind kind;
  float alpha = 0;
  float beta = 0;
};

/// RNN, GRU and LSTM.
struct Recurrent {
  static constexpr int kX = 0, kW = 1, kR = 2, kBias = 3, kLengths = 4, kInitialH = 5, kInitialC = 6,
                       kPeepholes = 7;

  struct Direction {
    bool backwards;
    /// The specification's f, g and h, as far as the operator has them.
    std::vector<GateActivation> activations;
  };

  int gates;
  std::vector<Direction> directions;
  std::optional<int64_t> hidden_size;
  /// Bounds the input of every activation. Infinite when the node has none.
  float clip;
  bool batch_first;
  bool linear_before_reset;
  /// LSTM's forget gate is 1 minus its input gate.
  bool input_forget;
};

}  // namespace sardonyx::ops
