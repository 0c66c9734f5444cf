// Products with a node's float32 weights, which may be stored in fewer bits.
#pragma once

#include <vector>

#include "backends/onednn/kernels/gemm/weights.h"
#include "backends/onednn/planning/epilogue.h"

namespace sardonyx::onednn {

/// A constant that is one [K, N] matrix, or several in a row. The fields are as in `StoredMatrix`.
struct WeightLayout {
  int64_t k;
  int64_t n;
  bool is_transposed = false;
  int64_t taps = 1;
};

/// Each of the matrices, packed once, in the type that it is stored in. For `Weights::multiply_panel` too.
std::vector<Weights> packed_matrices(Planner& planner, ValueId weights, const WeightLayout& layout);

/// The same as floats, whatever they are stored in.
std::vector<Weights> packed_floats(Planner& planner, ValueId weights, const WeightLayout& layout);

/// Words of four bytes, whatever they hold.
const float* packed_words(Planner& planner, ValueId weights, const WeightLayout& layout);

/// One matrix for `rows` rows of `input`, in the fastest form that the precision allows.
Weights packed_weights(Planner& planner, ValueId weights, const WeightLayout& layout, ValueId input,
                       int64_t rows);

enum class Rounding { BFloat16, Int8 };

/// Names the claim's kernel, and adds to its note.
void note_rounding(Claim& claim, std::string_view kernel, Rounding rounding);
/// The same for whatever a product of `rows` does.
void describe_kernel(Claim& claim, std::string_view kernel, const Weights& weights, int64_t rows);

/// Claims `anchor`, which is the product of `input` and `weights`, with the chain that follows it.
void claim_product_with(Planner& planner, ValueId input, const Weights& weights, Stage anchor,
                        std::string_view kernel);

/// Some rows of a claim's output, with their epilogue.
struct OutputRows {
  const KernelCall& call;
  const Epilogue& epilogue;
  int64_t columns;
  int64_t first;

  FloatProduct product(simd::Rows<const float> a, int64_t rows) const;
  void operator()(const Block& block) const;
};

}  // namespace sardonyx::onednn
