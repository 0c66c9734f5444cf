// Each family's table, defined in the file of that name.
#pragma once

#include "ops/definition.h"

namespace sardonyx::ops {

Family activation_operators();
Family arithmetic_operators();
Family attention_operators();
Family cast_operators();
Family control_flow_operators();
Family convolution_operators();
Family detection_operators();
Family einsum_operators();
Family generator_operators();
Family image_operators();
Family indexing_operators();
Family linear_attention_operators();
Family logic_operators();
Family loss_operators();
Family math_operators();
Family matmul_operators();
Family ml_features_operators();
Family ml_linear_operators();
Family ml_trees_operators();
Family normalization_operators();
Family optional_operators();
Family packing_operators();
Family padding_operators();
Family pooling_operators();
Family quantization_operators();
Family random_operators();
Family rearrange_operators();
Family recurrent_operators();
Family reduction_operators();
Family reshape_operators();
Family resize_operators();
Family sampling_operators();
Family selection_operators();
Family sequence_operators();
Family signal_operators();
Family slicing_operators();
Family softmax_operators();
Family text_operators();
Family training_operators();

}  // namespace sardonyx::ops
