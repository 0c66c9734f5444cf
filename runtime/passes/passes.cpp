#include "runtime/passes/passes.h"

#include "runtime/passes/fold.h"
#include "runtime/passes/rewrites/rewrites.h"
#include "runtime/passes/widening.h"

namespace sardonyx::passes {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Rewriter&);
};

// These three come before the weights' DequantizeLinear nodes are folded.
constexpr Pass kInlineIf{"inline_constant_if", inline_constant_if};
constexpr Pass kUnifyQuantized{"unify_quantized_products", unify_quantized_products};
constexpr Pass kUnifyBlocks{"unify_block_products", unify_block_products};

// It comes before widening, which would part a float16 cache from its readers.
constexpr Pass kFuseAttention{"fuse_cached_attention", fuse_cached_attention};

// It leaves nodes that requantise, whose types the next pass asks for.
constexpr Pass kMoveBytes{"move_bytes", move_bytes};

// In the order in which they run.
constexpr Pass kPasses[] = {
    {"tabulate_activations", tabulate_activations},
    {"eliminate_common_subexpressions", eliminate_common_subexpressions},
    {"fold_reshape_target", fold_reshape_target},
    {"einsum_to_matmul", einsum_to_matmul},
    {"keep_images_blocked", keep_images_blocked},
    {"cancel_transposes", cancel_transposes},
    {"fold_pad_into_conv", fold_pad_into_conv},
    {"fold_batch_norm_into_conv", fold_batch_norm_into_conv},
    {"fuse_rms_norm", fuse_rms_norm},
    {"fuse_layer_norm", fuse_layer_norm},
    {"fuse_gelu", fuse_gelu},
    {"fuse_swish", fuse_swish},
    {"fuse_hard_swish", fuse_hard_swish},
    {"merge_qkv", merge_qkv},
    {"expand_reductions", expand_reductions},
};

// Each round goes over the whole graph. This many reach the deepest subgraph, and an If that is left still
// runs.
constexpr int kMostIfRounds = 32;

// The growth is enough for weights that a model generates or dequantises. A larger constant is computed on
// each run, where the memory limit applies.
constexpr FoldLimits kFoldLimits{.node_growth = 64 << 20, .total_growth = 128 << 20};

}  // namespace

void prepare_for_reference(Graph& graph, bool outputs_are_watched) {
  ConstantFolder folder(graph, kFoldLimits);
  folder.fold();
  if (widen_half_floats(graph, Widening::Formulas, outputs_are_watched)) folder.fold();
}

void optimize(Graph& graph, bool outputs_are_watched, Facts& facts, PassLog& log) {
  const auto run = [&](const Pass& pass) { return Rewriter(graph, facts, log).run(pass.name, pass.run); };
  ConstantFolder folder(graph, kFoldLimits);
  for (int round = 0; round < kMostIfRounds; ++round) {
    folder.fold(/*spared=*/"DequantizeLinear");
    if (!run(kInlineIf)) break;
  }
  run(kUnifyQuantized);
  run(kUnifyBlocks);
  folder.fold();
  if (run(kFuseAttention)) facts.forget();
  if (widen_half_floats(graph, Widening::All, outputs_are_watched)) {
    folder.fold();
    facts.forget();
  }
  if (run(kMoveBytes)) facts.forget();
  Rewriter rewriter(graph, facts, log);
  for (const Pass& pass : kPasses) rewriter.run(pass.name, pass.run);
  folder.fold();
}

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names{kInlineIf.name, kUnifyQuantized.name, kUnifyBlocks.name,
                                      kFuseAttention.name, kMoveBytes.name};
  for (const Pass& pass : kPasses) names.push_back(pass.name);
  return names;
}

}  // namespace sardonyx::passes
