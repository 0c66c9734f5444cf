// What the rest of the backend asks of oneDNN.
#pragma once

#include <string>

#include "backends/onednn/planning/convolution.h"
#include "backends/onednn/planning/product.h"

namespace sardonyx::onednn {

/// oneDNN's scratch, code and loops grow with a window's pads and strides, however few cells are real.
bool fits_primitive(const ops::Window& window);
// These return false, and do nothing, where oneDNN has no fast kernel.
bool try_primitive(Planner& planner, const Convolution& conv);
bool try_primitive(Planner& planner, Product product);
void claim_average_pool(Planner& planner, const Node& node, const ops::Window& window);

/// Calls `claim`, and makes an error of oneDNN's the reason to refuse the node.
void refusing_on_error(Planner& planner, const Node& node, FunctionRef<void()> claim);

std::string onednn_version();

}  // namespace sardonyx::onednn
