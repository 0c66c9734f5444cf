// ONNX Runtime's blocked layout, NCHWc, which a file holds if it was saved at the highest level of
// optimisation. An image of the shape [N, C, H, W] lies in memory as [N, C / block, H, W, block], with C
// padded to whole blocks.
//
// The file does not state the block size, and its shapes often suit both that occur. So, as in ONNX Runtime,
// it is that of the CPU, and a node whose sizes or padding point to the other is refused.
#pragma once

#include <cstdint>
#include <string_view>

namespace sardonyx::ops {

constexpr std::string_view kReorderInput = "com.microsoft.nchwc.ReorderInput";
constexpr std::string_view kReorderOutput = "com.microsoft.nchwc.ReorderOutput";

/// 8 on an x86-64 CPU without AVX-512, else 16.
std::int64_t nchwc_block();

/// Throws, with `evidence` as the reason, that the file was made for the other block size.
[[noreturn]] void refuse_other_block(std::string_view evidence);

struct ReorderInput {
  bool channels_last;
};

/// It also unblocks the operands of the other operators, which are formulas.
struct ReorderOutput {
  enum class Operand {
    Image,
    /// Not blocked if it has fewer channels than a block.
    ConvInput,
    /// [O / block, I / block, H, W, block of I, block of O], where I is blocked as for `ConvInput`.
    ConvWeights,
  } operand;
  /// 0 keeps the padding too.
  std::int64_t channels;
  bool channels_last;
  /// Of the convolution.
  std::int64_t group;
};

}  // namespace sardonyx::ops
