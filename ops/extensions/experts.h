// Mixtures of experts: each token goes through the few feed-forward networks that its router scores highest.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sardonyx::ops {

/// One linear layer of all the experts. Its weights are stored as [experts, outputs, inputs], although older
/// files declare the last two sizes the other way round. Quantised ones fill bytes from the lowest bit up.
struct ExpertLayer {
  /// The indices of the node's inputs. Only quantised weights have scales and zero points.
  int weights, bias;
  int scales = 0, zero_points = 0;
  /// 0 for weights that are not quantised.
  int bits = 0;
  /// Set if the weights are float4e2m1 and not integers: the index of the input with a scale for each expert.
  std::optional<int> fp4_global_scale;
};

/// Also of QMoE.
struct MoE {
  static constexpr int kRouterLogits = 1, kRouterWeights = 14;

  enum class Activation { Relu, SquaredRelu, Gelu, Silu, Identity, SwiGlu, GeGlu };
  /// Where the factors are that multiply the activations.
  enum class Gating { None, ThirdLayer, Interleaved, Concatenated };

  /// How many outputs the first layer has for each input of the second.
  int fused_parts() const { return gating == Gating::Interleaved || gating == Gating::Concatenated ? 2 : 1; }

  ExpertLayer first, second, third;
  /// Of the inputs that share a scale. 0 is all of them.
  int64_t block_size = 0;

  int64_t experts_per_token;
  /// Whether the weights of a token's experts sum to 1.
  bool normalizes;
  bool sparse_mixer;

  Activation activation;
  Gating gating;
  /// These four are SwiGLU's.
  float alpha, beta, limit;
  bool limits_after_activation;
};

/// DeepSeek-V3's routing: the best experts of the best groups.
struct MoEGroupRouter {
  static constexpr std::string_view kName = "com.microsoft.MoEGroupRouter";
  static constexpr int kBias = 1, kProjection = 2;
  static constexpr int kLogScores = 0, kBiasedScores = 1, kScores = 2;

  int64_t groups;
  int64_t groups_per_token;
  /// How many of a group's best experts add up to its score.
  int64_t experts_per_group_score;
  int64_t experts_per_token;
  /// The output for the experts that are not chosen.
  float sentinel;
};

}  // namespace sardonyx::ops
