#pragma once

#include "backends/onednn/kernels/gemm/gemm.h"

namespace sardonyx::onednn {

/// Like `gemm`, but passes over the zeros of A if it has enough of them. B must be finite.
void gemm_skipping_zeros(const Gemm<>& product, FunctionRef<void(const Block&)> on_block);

}  // namespace sardonyx::onednn
