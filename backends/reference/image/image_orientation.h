// A camera stores a picture as its sensor saw it, with a number from 1 to 8 that says how to turn it.
#pragma once

#include <string_view>

#include "core/run_context.h"

namespace sardonyx::reference {

/// The orientation of a picture that is stored as it is shown.
inline constexpr int kUpright = 1;

/// Turns pixels of [height, width, channels]. An unknown orientation leaves them as they are.
Tensor turn_upright(const Tensor& pixels, std::int64_t orientation, RunContext& context);

/// `kUpright` if the packet names none.
int orientation_in_xmp(std::string_view xmp);

}  // namespace sardonyx::reference
