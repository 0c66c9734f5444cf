// Each pass is defined in the file of its name, and listed in runtime/passes/passes.cpp.
#pragma once

#include "runtime/passes/rewriter.h"

namespace sardonyx::passes {

using ops::call;
using ops::Term;

void inline_constant_if(Rewriter& graph);
void unify_quantized_products(Rewriter& graph);
void unify_block_products(Rewriter& graph);
void fuse_cached_attention(Rewriter& graph);
void move_bytes(Rewriter& graph);
void tabulate_activations(Rewriter& graph);
void eliminate_common_subexpressions(Rewriter& graph);
void fold_reshape_target(Rewriter& graph);
void einsum_to_matmul(Rewriter& graph);
void cancel_transposes(Rewriter& graph);
void fold_pad_into_conv(Rewriter& graph);
void fold_batch_norm_into_conv(Rewriter& graph);
void fuse_rms_norm(Rewriter& graph);
void fuse_layer_norm(Rewriter& graph);
void fuse_gelu(Rewriter& graph);
void fuse_swish(Rewriter& graph);
void fuse_hard_swish(Rewriter& graph);
void merge_qkv(Rewriter& graph);

}  // namespace sardonyx::passes
