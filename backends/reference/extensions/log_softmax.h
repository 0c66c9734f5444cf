#pragma once

#include <span>

namespace sardonyx::reference {

/// Of a whole vocabulary, for each beam at each step of a search. `logits` must not be empty.
void write_log_softmax(std::span<const float> logits, std::span<float> to);

}  // namespace sardonyx::reference
