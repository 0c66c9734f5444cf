#include "backends/onednn/bind/conv/routes.h"

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/primitives/primitives.h"

namespace sardonyx::onednn {

void claim_convolution(Planner& planner, const Node& node) {
  const Convolution conv = describe_convolution(planner, node);
  if (planner.graph().is_weight(conv.weights) && conv.window.rank() <= 2) {
    for (const auto route : {try_depthwise, try_pointwise, try_winograd, try_im2col}) {
      if (route(planner, conv)) return;
    }
  }
  if (!try_primitive(planner, conv) && !try_direct(planner, conv))
    planner.refuse(node, "oneDNN has no fast kernel for this window and these weights");
}

}  // namespace sardonyx::onednn
