// oneDNN's headers, with the names that our private copy of it has.
#pragma once

// clang-format off
#include "third_party/onednn_names.h"
#include <oneapi/dnnl/dnnl.hpp>
#include <oneapi/dnnl/dnnl_threadpool.hpp>
// clang-format on
