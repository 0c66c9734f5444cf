// What the passes over quantised graphs share.
#pragma once

#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {

/// Throws the reason to keep the old nodes.
void require(bool holds, std::string_view otherwise);

inline bool is_byte(ElementType type) { return type == ElementType::Int8 || type == ElementType::UInt8; }

/// Of float32.
bool is_finite_constant(const Rewriter& graph, ValueId value);

/// Whether the Transpose swaps the axes of a matrix.
bool swaps_matrix(Rewriter& graph, const Node& transpose);

struct ByteScale {
  ElementType type;
  float scale;
  int zero_point;

  bool operator==(const ByteScale&) const = default;
  int quantize(double number) const;
};

/// Of a QuantizeLinear or a DequantizeLinear, as `op` says, between float32 and 8 bits, with one constant
/// zero point and one constant scale that is positive and far from the ends of float32's range. The node may
/// be null.
std::optional<ByteScale> byte_scale_of(Rewriter& graph, const Node* node, std::string_view op);

}  // namespace sardonyx::passes
