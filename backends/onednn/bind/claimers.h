// Each of these looks at one free node whose data and result are float32 or, if it only moves
// elements, 8-bit integers, and either adds a claim that
// covers it to the planner or tells the planner why not.
#pragma once

#include "backends/onednn/planning/planner.h"

namespace sardonyx::onednn {

void claim_convolution(Planner& planner, const Node& node);
void claim_product(Planner& planner, const Node& node);
void claim_pooling(Planner& planner, const Node& node);
void claim_softmax(Planner& planner, const Node& node);
void claim_layer_normalization(Planner& planner, const Node& node);
void claim_transpose(Planner& planner, const Node& node);
void claim_gather(Planner& planner, const Node& node);
void claim_transposed_convolution(Planner& planner, const Node& node);
void claim_group_normalization(Planner& planner, const Node& node);
void claim_recurrent(Planner& planner, const Node& node);
void claim_concat(Planner& planner, const Node& node);
void claim_split(Planner& planner, const Node& node);
void claim_slice(Planner& planner, const Node& node);
void claim_depth_and_space(Planner& planner, const Node& node);
void claim_pad(Planner& planner, const Node& node);
void claim_resize(Planner& planner, const Node& node);
void claim_reshape(Planner& planner, const Node& node);
void claim_where(Planner& planner, const Node& node);
void claim_fused_attention(Planner& planner, const Node& node);
std::optional<CachePorts> cache_ports_of(const Node& node, ElementType queries, ElementType values);
void claim_gemm_nbits(Planner& planner, const Node& node);
void claim_sparse_attention(Planner& planner, const Node& node);
void claim_linear_attention(Planner& planner, const Node& node);
void claim_experts(Planner& planner, const Node& node);
void claim_cross_entropy(Planner& planner, const Node& node);
void claim_deformable_convolution(Planner& planner, const Node& node);
void claim_col2im(Planner& planner, const Node& node);
void claim_grid_sample(Planner& planner, const Node& node);
void claim_roi_align(Planner& planner, const Node& node);
void claim_reorder_input(Planner& planner, const Node& node);
void claim_reorder_output(Planner& planner, const Node& node);
/// For any node, and the last resort.
void claim_elementwise(Planner& planner, const Node& node);

// These are for nodes of any type.

void claim_quantize(Planner& planner, const Node& node);
void claim_dequantize(Planner& planner, const Node& node);
void claim_dynamic_quantize(Planner& planner, const Node& node);
void claim_quantized_product(Planner& planner, const Node& node);
void claim_trees(Planner& planner, const Node& node);
void claim_linear_model(Planner& planner, const Node& node);
void claim_reduction(Planner& planner, const Node& node);
void claim_rotary_embedding(Planner& planner, const Node& node);

// These return whether the node starts their pattern.
/// A Gather from 256 bytes, whose indices are a Cast of bytes. It leaves the Cast, which others may share.
bool try_byte_table(Planner& planner, const Node& gather);
/// A Gather of 16-bit floats, and their Cast to float32.
bool try_half_table(Planner& planner, const Node& gather);
/// An AveragePool or a GlobalAveragePool of dequantised bytes.
bool try_byte_average(Planner& planner, const Node& pool);

// Such nodes are claimed after their readers, which may do without them.
bool casts_bytes_to_indices(const Planner& planner, const Node& node);
bool widens_halves(const Planner& planner, const Node& node);
bool blocks_an_image(const Planner& planner, const Node& node);

// These patterns of several nodes rest on concrete sizes or on layouts, and so are no passes. Each does
// nothing where its pattern is not. The first has its turn before anything else is claimed, and the others
// once their input's layout is known.
void claim_attention(Planner& planner, const Node& product);
void claim_channel_shuffle(Planner& planner, const Node& reshape);
void claim_reshaped_normalization(Planner& planner, const Node& reshape);

}  // namespace sardonyx::onednn
