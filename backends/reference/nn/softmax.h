#pragma once

#include <span>

namespace sardonyx::reference {

void softmax_in_place(std::span<double> values);
void log_softmax_in_place(std::span<double> values);

}  // namespace sardonyx::reference
