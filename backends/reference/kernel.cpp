#include "backends/reference/kernel.h"

#include <unordered_map>

#include "backends/reference/extensions/families.h"
#include "backends/reference/families.h"
#include "core/error.h"
#include "core/lasting.h"

namespace sardonyx::reference {
namespace {

constexpr Family (*kFamilies[])() = {
    activation_kernels,
    arithmetic_kernels,
    attention_kernels,
    cast_kernels,
    control_flow_kernels,
    convolution_kernels,
    custom_kernels,
    detection_kernels,
    einsum_kernels,
    generator_kernels,
    image_kernels,
    indexing_kernels,
    linear_attention_kernels,
    logic_kernels,
    loss_kernels,
    math_kernels,
    matmul_kernels,
    ml_features_kernels,
    ml_linear_kernels,
    ml_trees_kernels,
    normalization_kernels,
    optional_kernels,
    packing_kernels,
    padding_kernels,
    pooling_kernels,
    quantization_kernels,
    random_kernels,
    rearrange_kernels,
    recurrent_kernels,
    reduction_kernels,
    reshape_kernels,
    resize_kernels,
    sampling_kernels,
    selection_kernels,
    sequence_kernels,
    signal_kernels,
    slicing_kernels,
    softmax_kernels,
    text_kernels,
    training_kernels,
    unified_product_kernels,
    attention_extension_kernels,
    experimental_extension_kernels,
    experts_extension_kernels,
    gating_extension_kernels,
    generation_extension_kernels,
    linear_attention_extension_kernels,
    nchwc_extension_kernels,
    ngram_hashing_extension_kernels,
    pipeline_extension_kernels,
    quantized_extension_kernels,
    utility_extension_kernels,
};

}  // namespace

Kernel find_kernel(std::string_view name) {
  static const auto& kernels = lasting([] {
    std::unordered_map<std::string_view, Kernel> all;
    for (const auto family : kFamilies) {
      for (const KernelEntry& entry : family()) all.emplace(entry.name, entry.run);
    }
    return all;
  }());
  const auto found = kernels.find(name);
  if (found == kernels.end()) unsupported("this build has no kernel for {}", name);
  return found->second;
}

}  // namespace sardonyx::reference
