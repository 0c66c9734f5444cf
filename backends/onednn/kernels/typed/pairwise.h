// A sum for each pair of a row and a column, as in a product, but of operands that are not packed.
#pragma once

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

/// [m, k] and [k, n] give [m, n]. All are dense.
template <class T>
struct Pairs {
  const T *a, *b;
  T* c;
  int64_t m, k, n;
};

// These wrap.
void sum_products(const Pairs<std::int32_t>& pairs);
void sum_products(const Pairs<int64_t>& pairs);

void sum_squared_differences(const Pairs<float>& pairs, bool takes_root);
void sum_squared_differences(const Pairs<double>& pairs, bool takes_root);

/// In double. `weights` is [count, k], and `to` gets one number for each of its rows.
void dot_products(const float* x, const double* weights, int64_t count, int64_t k, double* to);

}  // namespace sardonyx::onednn::simd
