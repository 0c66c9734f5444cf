#include "backends/onednn/primitives/post_ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "backends/onednn/planning/non_finite.h"
#include "core/indexing/broadcast.h"

namespace sardonyx::onednn {
namespace {

using dnnl::algorithm;

constexpr int kMaxPostOps = 32;

// The argument by which a post-op reads its post-op's operand.
struct OperandArgument {
  const PostOp* post_op;
  int argument;
  dnnl::memory::desc layout;
};

class PostOpWriter {
 public:
  explicit PostOpWriter(Layout layout) : layout_(layout) {}

  bool append(const Stage& stage) {
    return std::ranges::all_of(stage.post_ops, [&](const PostOp& post_op) {
      return post_ops_.len() + 2 <= kMaxPostOps &&
             (post_op.reads_memory() ? append_binary(post_op) : append_unary(post_op.step));
    });
  }

  const dnnl::post_ops& attached() const { return post_ops_; }
  const std::vector<OperandArgument>& operands() const { return operands_; }

 private:
  bool eltwise(algorithm kind, float alpha = 0, float beta = 0) {
    post_ops_.append_eltwise(kind, alpha, beta);
    return true;
  }

  bool binary(algorithm kind, const PostOp& post_op) {
    const dnnl::memory::desc operand = describe(post_op.shape, layout_);
    operands_.push_back(
        {&post_op, DNNL_ARG_ATTR_MULTIPLE_POST_OP(post_ops_.len()) | DNNL_ARG_SRC_1, operand});
    post_ops_.append_binary(kind, operand);
    return true;
  }

  // A post-op computes `result op operand`, so `c - t` is negation and addition, and `c / t` has no form.
  // oneDNN's PRelu is left out, because it multiplies 0 by its slope, which may not be finite.
  bool append_binary(const PostOp& post_op) {
    switch (post_op.step.op) {
      case ElementOp::Add: return binary(algorithm::binary_add, post_op);
      case ElementOp::Sub: return binary(algorithm::binary_sub, post_op);
      case ElementOp::SubFrom:
        return eltwise(algorithm::eltwise_linear, -1) && binary(algorithm::binary_add, post_op);
      case ElementOp::Mul: return binary(algorithm::binary_mul, post_op);
      case ElementOp::Div: return binary(algorithm::binary_div, post_op);
      case ElementOp::Min: return binary(algorithm::binary_min, post_op);
      case ElementOp::Max: return binary(algorithm::binary_max, post_op);
      default: return false;
    }
  }

  // Only the reciprocal of a power of two gives the same quotient: 41 * (1 / 41) is not 1.
  bool divide_by(float divisor) {
    int exponent = 0;
    return std::abs(std::frexp(divisor, &exponent)) == 0.5F && std::isnormal(1 / divisor) &&
           eltwise(algorithm::eltwise_linear, 1 / divisor);
  }

  // oneDNN's exp and exact Gelu are left out, because they get infinities wrong.
  bool append_unary(const simd::ElementStep& step) {
    const auto [op, alpha, beta] = step;
    if (std::isnan(alpha) || std::isnan(beta)) return false;
    switch (op) {
      case ElementOp::Add: return eltwise(algorithm::eltwise_linear, 1, alpha);
      case ElementOp::Sub: return eltwise(algorithm::eltwise_linear, 1, -alpha);
      case ElementOp::SubFrom: return eltwise(algorithm::eltwise_linear, -1, alpha);
      case ElementOp::Mul: return eltwise(algorithm::eltwise_linear, alpha);
      case ElementOp::Div: return divide_by(alpha);
      case ElementOp::Min: return eltwise(algorithm::eltwise_clip, -INFINITY, alpha);
      case ElementOp::Max: return eltwise(algorithm::eltwise_clip, alpha, INFINITY);
      case ElementOp::Clip: return eltwise(algorithm::eltwise_clip, alpha, beta);
      // With a slope of 0 it would be Relu, which makes 0 of an infinity that should become NaN.
      case ElementOp::PRelu: return std::isnormal(alpha) && eltwise(algorithm::eltwise_relu, alpha);
      case ElementOp::Abs: return eltwise(algorithm::eltwise_abs);
      case ElementOp::Square: return eltwise(algorithm::eltwise_square);
      case ElementOp::Sqrt: return eltwise(algorithm::eltwise_sqrt);
      case ElementOp::Tanh: return eltwise(algorithm::eltwise_tanh);
      case ElementOp::Sigmoid: return eltwise(algorithm::eltwise_logistic);
      case ElementOp::Elu: return eltwise(algorithm::eltwise_elu, alpha);
      case ElementOp::HardSigmoid: return eltwise(algorithm::eltwise_hardsigmoid, alpha, beta);
      case ElementOp::HardSwish: return eltwise(algorithm::eltwise_hardswish, alpha, beta);
      case ElementOp::Swish: return eltwise(algorithm::eltwise_swish, alpha);
      case ElementOp::GeluTanh: return eltwise(algorithm::eltwise_gelu_tanh);
      default: return false;
    }
  }

  Layout layout_;
  dnnl::post_ops post_ops_;
  std::vector<OperandArgument> operands_;
};

// Its `gemm` kernels are fast themselves, but apply post-ops one element at a time.
bool applies_post_ops_quickly(const dnnl::primitive_desc& descriptor) {
  return std::string_view(descriptor.impl_info_str()).find("gemm:") == std::string_view::npos;
}

std::optional<Composition> compose_all(const PostOpChain& chain, Layout layout, const Describer& describer) {
  PostOpWriter writer(layout);
  if (!std::ranges::all_of(chain.stages, [&](const Stage& stage) { return writer.append(stage); }))
    return std::nullopt;
  const auto descriptor = fast_descriptor(describer, writer.attached());
  const bool is_fused = chain.stages.size() > 1 && writer.attached().len() != 0;
  if (!descriptor || (is_fused && !applies_post_ops_quickly(*descriptor))) return std::nullopt;
  return Composition{*descriptor, chain, writer.attached()};
}

bool may_lose_nan(const PostOp& post_op) {
  using enum ElementOp;
  constexpr std::array kArithmetic{Add, Sub, SubFrom, Mul, Div, Abs, Square, Sqrt};
  return std::ranges::count(kArithmetic, post_op.step.op) == 0;
}

/// From finite inputs, so that no look at those would confirm the flag.
bool may_make_nan(const PostOp& post_op) {
  if (post_op.step.op == ElementOp::Sqrt || (post_op.step.op == ElementOp::Div && post_op.reads_memory()))
    return true;
  if (post_op.derived != nullptr)
    return !all_finite({post_op.derived, static_cast<std::size_t>(element_count(post_op.shape))});
  return !may_lose_nan(post_op) && !std::isfinite(post_op.step.alpha);
}

/// The first stage that could lose a NaN that is made in the chain itself, or else the number of stages.
std::size_t end_of_trust(const PostOpChain& chain) {
  bool makes_nan = false;
  for (std::size_t stage = 0; stage < chain.stages.size(); ++stage) {
    for (const PostOp& post_op : chain.stages[stage].post_ops) {
      if (makes_nan && may_lose_nan(post_op)) return stage;
      makes_nan = makes_nan || may_make_nan(post_op);
    }
  }
  return chain.stages.size();
}

std::string operand_of(const Stage& stage) {
  const auto post_op = std::ranges::find_if(stage.post_ops, &PostOp::reads_memory);
  if (post_op == stage.post_ops.end()) return "";
  return fmt::format(" with this operand (broadcast: {})",
                     to_string(BroadcastPlan(post_op->result_shape, {post_op->shape}).kind()));
}

}  // namespace

std::optional<Composition> compose(const Planner& planner, Stage anchor, Layout layout,
                                   const Describer& describer) {
  PostOpChain chain = follow_chain(planner, std::move(anchor), {layout});
  const auto end_before = [&](std::size_t stage) {
    chain.end_reason =
        fmt::format("{} is not fused: oneDNN has no fast post-op for it{}",
                    chain.stages[stage].nodes.back()->op_type, operand_of(chain.stages[stage]));
    chain.stages.resize(stage);
  };
  if (chain.stages.size() > kMaxPostOps) end_before(kMaxPostOps);
  if (const std::size_t end = end_of_trust(chain); end < chain.stages.size()) {
    chain.end_reason = fmt::format("{} is not fused: oneDNN would lose a NaN there",
                                   chain.stages[end].nodes.back()->op_type);
    chain.stages.resize(end);
  }
  while (true) {
    if (auto composition = compose_all(chain, layout, describer)) return composition;
    if (chain.stages.size() == 1) return std::nullopt;
    end_before(chain.stages.size() - 1);
  }
}

Primitive instantiate(const Planner& planner, const Composition& composition, Layout layout, Claim& claim) {
  adopt_chain(claim, planner, composition.chain, layout);
  Primitive primitive(composition.descriptor, claim);
  PostOpWriter writer(layout);
  for (const Stage& stage : composition.chain.stages) writer.append(stage);
  for (const auto& [post_op, argument, operand] : writer.operands()) {
    if (post_op->derived != nullptr) {
      primitive.read_fixed(argument, operand, post_op->derived);
    } else {
      primitive.read_input(argument, operand, add_input(claim, place_operand(*post_op, layout)));
    }
  }
  return primitive;
}

void add_claim(Planner& planner, const Composition& composition, Primitive primitive, Claim claim,
               std::optional<int> must_be_finite) {
  const bool loses_nan = std::ranges::any_of(composition.chain.post_ops(), may_lose_nan);
  const int inputs = static_cast<int>(claim.inputs.size());
  claim.run = [=, primitive = std::move(primitive),
               replay = Replay(planner, claim)](const KernelCall& call) mutable {
    const auto is_finite = [&](int input) { return all_finite(call.input(input).data<float>()); };
    // The unused lanes of a vector can raise the flag too.
    const bool has_lost_nan =
        primitive(call) && loses_nan && !std::ranges::all_of(std::views::iota(0, inputs), is_finite);
    if (has_lost_nan || (must_be_finite && !is_finite(*must_be_finite))) replay(call);
  };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
