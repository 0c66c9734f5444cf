// Attention over a KV cache as exporters write it out:
//
//   keys = Concat(past_keys, new_keys), values = Concat(past_values, new_values)
//   Softmax(queries * a @ Transpose(repeat(keys)) * b + mask) @ repeat(values)
#pragma once

#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {

/// The keys or the values.
struct CachePath {
  const Node* concat = nullptr;
  /// It computes the present: the Concat, or a node after it that changes nothing.
  const Node* last = nullptr;
  /// The Shape nodes that read it, or what is made of it on the way to its product.
  std::vector<const Node*> shape_readers;
  /// Of those values' sizes. A Reshape's differ in form from what it was asked for, since a 0 there means a
  /// copy.
  std::map<int64_t, int64_t> synonyms;

  int64_t usual_form_of(int64_t identity) const {
    return synonyms.contains(identity) ? synonyms.at(identity) : identity;
  }
};

struct CachedAttention {
  ValueId queries = kAbsent;
  CachePath keys, values;
  ValueId mask = kAbsent;
  double scale = 1;
  /// Weights that are NaN become 0, as PyTorch has it for a query that sees no key.
  bool has_guard = false;
  const Node* last = nullptr;
  /// Those that the fused node does the work of.
  std::vector<const Node*> nodes;
};

/// Empty unless the MatMul weighs values that were joined to an input. Throws the reason if it does, but the
/// rest is not certainly attention.
std::optional<CachedAttention> match_cached_attention(Rewriter& graph, const Node& weighing);

}  // namespace sardonyx::passes
