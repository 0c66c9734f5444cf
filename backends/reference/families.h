// Each family's table, defined in the file of that name.
#pragma once

#include "backends/reference/kernel.h"

namespace sardonyx::reference {

Family activation_kernels();
Family arithmetic_kernels();
Family attention_kernels();
Family cast_kernels();
Family control_flow_kernels();
Family convolution_kernels();
Family custom_kernels();
Family detection_kernels();
Family einsum_kernels();
Family generator_kernels();
Family image_kernels();
Family indexing_kernels();
Family linear_attention_kernels();
Family logic_kernels();
Family loss_kernels();
Family math_kernels();
Family matmul_kernels();
Family ml_features_kernels();
Family ml_linear_kernels();
Family ml_trees_kernels();
Family normalization_kernels();
Family optional_kernels();
Family packing_kernels();
Family padding_kernels();
Family pooling_kernels();
Family quantization_kernels();
Family random_kernels();
Family rearrange_kernels();
Family recurrent_kernels();
Family reduction_kernels();
Family reshape_kernels();
Family resize_kernels();
Family sampling_kernels();
Family selection_kernels();
Family sequence_kernels();
Family signal_kernels();
Family slicing_kernels();
Family softmax_kernels();
Family text_kernels();
Family training_kernels();
Family unified_product_kernels();

}  // namespace sardonyx::reference
