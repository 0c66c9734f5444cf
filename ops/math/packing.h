#pragma once

#include <cstdint>
#include <string_view>

#include "core/shape.h"
#include "sardonyx/element_type.h"

namespace sardonyx::ops {

/// Pack and Unpack. Along `axis`, each group of codes is the digits of one number in base `radix`, and these
/// numbers follow one another in a stream of bits. Digits and bits both start with the least significant.
struct Packing {
  int64_t axis = -1;
  int64_t radix = 2;
  int64_t group_size = 1;
  /// `radix` to the power of `group_size`, which every group's number is below.
  int64_t group_limit = 2;
  int group_bits = 1;
  /// For Pack. Unpack takes its input's.
  ElementType word_type = ElementType::UInt8;
};

/// The tensor types of GGUF files, by their numbers there.
enum class GgufType {
  F32 = 0,
  F16 = 1,
  Q4_0 = 2,
  Q4_1 = 3,
  Q5_0 = 6,
  Q5_1 = 7,
  Q8_0 = 8,
  Q8_1 = 9,
  Q2_K = 10,
  Q3_K = 11,
  Q4_K = 12,
  Q5_K = 13,
  Q6_K = 14,
  Q8_K = 15,
  IQ2_XXS = 16,
  IQ2_XS = 17,
  IQ3_XXS = 18,
  IQ1_S = 19,
  IQ4_NL = 20,
  IQ3_S = 21,
  IQ2_S = 22,
  IQ4_XS = 23,
  IQ1_M = 29,
  BF16 = 30,
  TQ1_0 = 34,
  TQ2_0 = 35,
  MXFP4 = 39,
  NVFP4 = 40,
  Q1_0 = 41,
  Q2_0 = 42,
};

/// A tensor in such a format is a run of blocks, each of which holds `elements` values in `bytes` bytes.
struct BlockFormat {
  static constexpr int kMostElements = 256;

  GgufType type;
  std::string_view name;
  int elements;
  int bytes;
};

struct DequantizePacked {
  BlockFormat format;
  Shape shape;
  ElementType output_type;
};

/// Looks up rows of `row_length` values in a table that is stored as blocks.
struct GatherPacked {
  BlockFormat format;
  int64_t row_length;
  ElementType output_type;
};

}  // namespace sardonyx::ops
