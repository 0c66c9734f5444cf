#pragma once

#include "backends/onednn/planning/post_op_chain.h"

namespace sardonyx::onednn {

/// Claims the chain if it is the sum or the product of two tensors of bytes of one shape, as bytes.
bool try_byte_arithmetic(Planner& planner, const PostOpChain& chain, const std::vector<PostOp>& post_ops,
                         Layout layout);

}  // namespace sardonyx::onednn
