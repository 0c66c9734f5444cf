#pragma once

#include "sardonyx/tensor.h"

namespace sardonyx {

/// A complex tensor's memory as real numbers, with a last axis of 2. Any other tensor as it is.
Tensor real_parts(const Tensor& tensor);

}  // namespace sardonyx
