// Each pass is defined in the file of its name, and listed in runtime/passes/passes.cpp.
#pragma once

#include "runtime/passes/rewriter.h"

namespace sardonyx::passes {

using ops::call;
using ops::Term;

/// Adds a node like `node` on other inputs, and returns one of its outputs.
Term copy_of(Rewriter& graph, const Node& node, std::vector<ValueId> inputs, std::size_t output = 0);
/// Of `count` neighbouring axes.
Term sizes(const Term& x, int64_t first, int64_t count);

void inline_constant_if(Rewriter& graph);
void unify_quantized_products(Rewriter& graph);
void unify_block_products(Rewriter& graph);
void fuse_cached_attention(Rewriter& graph);
void move_bytes(Rewriter& graph);
void tabulate_activations(Rewriter& graph);
void eliminate_common_subexpressions(Rewriter& graph);
void fold_reshape_target(Rewriter& graph);
void einsum_to_matmul(Rewriter& graph);
void keep_images_blocked(Rewriter& graph);
void cancel_transposes(Rewriter& graph);
void fold_pad_into_conv(Rewriter& graph);
void fold_batch_norm_into_conv(Rewriter& graph);
void fuse_rms_norm(Rewriter& graph);
void fuse_layer_norm(Rewriter& graph);
void fuse_gelu(Rewriter& graph);
void fuse_swish(Rewriter& graph);
void fuse_hard_swish(Rewriter& graph);
void merge_qkv(Rewriter& graph);
void expand_reductions(Rewriter& graph);

}  // namespace sardonyx::passes
