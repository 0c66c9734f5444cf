// NumPy's .npy format: a magic string, a version, a header that is a Python dict, and the elements.
//
//   \x93NUMPY \x01\x00 \x76\x00 {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } ...
#pragma once

#include <string>
#include <string_view>

#include "sardonyx/tensor.h"

namespace sardonyx::tools {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Reads every version, element order and byte order. Refuses pickled and structured arrays.
Tensor parse_npy(std::string_view bytes);

/// Throws for the element types that NumPy lacks, such as bfloat16.
std::string serialize_npy(const Tensor& tensor);

}  // namespace sardonyx::tools
