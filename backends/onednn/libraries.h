#pragma once

#include <string>

namespace sardonyx::onednn {

/// "oneDNN 3.13.0, Highway 1.4.0".
std::string library_versions();

/// What the kernels use on this CPU: "avx512", "avx2" or "sse2".
std::string instruction_set();

}  // namespace sardonyx::onednn
