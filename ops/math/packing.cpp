#include "ops/math/packing.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "ops/extensions/families.h"
#include "ops/families.h"
#include "ops/nn/nn_rules.h"
#include "ops/tensor/movement.h"

namespace sardonyx::ops {
namespace {

constexpr TypeSet kWords{ElementType::UInt8, ElementType::UInt32};

Packing parse_unpack(NodeParser& node) {
  Packing op{.axis = node.get<int64_t>("axis", -1)};
  if (node.has("bits") == (node.has("radix") || node.has("group_size")))
    invalid_model("needs either bits, or radix and group_size");
  if (const auto bits = node.find<int64_t>("bits")) {
    if (*bits < 1 || *bits > 8) invalid_model("bits must be from 1 to 8, but is {}", *bits);
    op.radix = int64_t{1} << *bits;
  } else {
    op.radix = node.require<int64_t>("radix");
    op.group_size = parse_positive(node, "group_size");
    if (op.radix < 2 || op.radix > 256) invalid_model("radix must be from 2 to 256, but is {}", op.radix);
  }
  op.group_limit = 1;
  for (int64_t digit = 0; digit < op.group_size; ++digit) {
    if (op.group_limit > std::numeric_limits<int64_t>::max() / op.radix)
      invalid_model("radix^group_size must fit in int64, but is {}^{}", op.radix, op.group_size);
    op.group_limit *= op.radix;
  }
  op.group_bits = std::bit_width(static_cast<uint64_t>(op.group_limit - 1));
  return op;
}

Packing parse_pack(NodeParser& node) {
  Packing op = parse_unpack(node);
  op.word_type = node.element_type("output_type").value_or(ElementType::UInt8);
  if (!kWords.contains(op.word_type)) invalid_model("output_type must be uint8 or uint32");
  return op;
}

/// Relates the shape of the codes to that of the words that hold them.
void unify_packed(const Packing& op, ShapeContext& node, Port codes, Port words) {
  const auto rank = node.unify_ranks({codes, words});
  if (!rank) return;
  const int axis = normalize_axis(op.axis, *rank);
  const Dims unpacked = *codes.shape(), packed = *words.shape();
  unify_other_axes(node, unpacked, packed, axis, "packing keeps the other axes");
  if (words.type() == ElementType::Undefined) return;
  const Dim bits = ceil_div(node.resolve(unpacked[axis]), op.group_size) * op.group_bits;
  node.unify(packed[axis], ceil_div(bits, element_bits(words.type())),
             "a row has just enough words for its codes");
}

void infer_pack(const Packing& op, ShapeContext& node) {
  const Port codes = node.input(0), words = node.output(0);
  codes.unify_type(ElementType::UInt8);
  words.unify_type(op.word_type);
  unify_packed(op, node, codes, words);
}

void infer_unpack(const Packing& op, ShapeContext& node) {
  const Port words = node.input(0), count = node.input(1), codes = node.output(0);
  words.require_type(kWords);
  count.unify_type(ElementType::Int64);
  codes.unify_type(ElementType::UInt8);
  unify_list_length(node, count, 1, "count is one number");
  const auto rank = node.unify_ranks({codes, words});
  if (!rank) return;
  const int axis = normalize_axis(op.axis, *rank);
  const std::optional<Dims> length = count.elements();
  if (!length) return;  // The words alone could size the output, with the count never checked.
  require_sizes(node, *length);
  node.unify(codes.with_rank(*rank)[axis], length->front(), "Unpack gives count codes");
  unify_packed(op, node, codes, words);
}

using enum GgufType;

constexpr BlockFormat kPlainFormats[] = {{F32, "f32", 1, 4}, {F16, "f16", 1, 2}, {BF16, "bf16", 1, 2}};

constexpr BlockFormat kQuantizedFormats[] = {
    {Q4_0, "gguf:q4_0", 32, 18},        {Q4_1, "gguf:q4_1", 32, 20},       {Q5_0, "gguf:q5_0", 32, 22},
    {Q5_1, "gguf:q5_1", 32, 24},        {Q8_0, "gguf:q8_0", 32, 34},       {Q8_1, "gguf:q8_1", 32, 36},
    {Q2_K, "gguf:q2_k", 256, 84},       {Q3_K, "gguf:q3_k", 256, 110},     {Q4_K, "gguf:q4_k", 256, 144},
    {Q5_K, "gguf:q5_k", 256, 176},      {Q6_K, "gguf:q6_k", 256, 210},     {Q8_K, "gguf:q8_k", 256, 292},
    {IQ2_XXS, "gguf:iq2_xxs", 256, 66}, {IQ2_XS, "gguf:iq2_xs", 256, 74},  {IQ3_XXS, "gguf:iq3_xxs", 256, 98},
    {IQ1_S, "gguf:iq1_s", 256, 50},     {IQ4_NL, "gguf:iq4_nl", 32, 18},   {IQ3_S, "gguf:iq3_s", 256, 110},
    {IQ2_S, "gguf:iq2_s", 256, 82},     {IQ4_XS, "gguf:iq4_xs", 256, 136}, {IQ1_M, "gguf:iq1_m", 256, 56},
    {TQ1_0, "gguf:tq1_0", 256, 54},     {TQ2_0, "gguf:tq2_0", 256, 66},    {MXFP4, "gguf:mxfp4", 32, 17},
    {NVFP4, "gguf:nvfp4", 64, 36},      {Q1_0, "gguf:q1_0", 128, 18},      {Q2_0, "gguf:q2_0", 64, 18},
};

DequantizePacked parse_dequantize(NodeParser& node) {
  const auto name = node.require<std::string>("format");
  const auto format = std::ranges::find(kQuantizedFormats, name, &BlockFormat::name);
  if (format == std::end(kQuantizedFormats)) unsupported("format \"{}\" is not supported", name);
  DequantizePacked op{*format, node.require<Ints>("shape"),
                      node.element_type("output_dtype").value_or(ElementType::Float32)};
  if (!kFloats.contains(op.output_type))
    invalid_model("output_dtype must be float16, bfloat16, float32 or float64");
  require_rank_within_limit(std::ssize(op.shape));
  if (op.shape.empty() || std::ranges::min(op.shape) < 0)
    invalid_model("shape must have at least one size and no negative one, but is {}", to_string(op.shape));
  if (op.shape.back() % format->elements != 0)
    invalid_model("the last size of shape must be a multiple of {} for {}, but is {}", format->elements, name,
                  op.shape.back());
  return op;
}

int64_t bytes_for(const BlockFormat& format, int64_t elements) {
  return checked_multiply(elements / format.elements, format.bytes);
}

void infer_dequantize(const DequantizePacked& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  x.unify_type(ElementType::UInt8);
  unify_sizes(node, x, {bytes_for(op.format, element_count(op.shape))},
              "x holds exactly the blocks of shape");
  y.unify_type(op.output_type);
  y.unify_shape(to_dims(op.shape));
}

/// ONNX Runtime gives a meaning to only some of GGUF's numbers.
BlockFormat gathered_format(int64_t number) {
  constexpr GgufType kGathered[] = {Q4_0,   Q5_0,    Q8_0,   Q5_K,  Q6_K,   IQ2_XXS,
                                    IQ2_XS, IQ3_XXS, IQ4_NL, IQ2_S, IQ4_XS, Q2_0};
  for (const BlockFormat& format : kPlainFormats) {
    if (static_cast<int64_t>(format.type) == number) return format;
  }
  for (const GgufType type : kGathered) {
    if (static_cast<int64_t>(type) == number)
      return *std::ranges::find(kQuantizedFormats, type, &BlockFormat::type);
  }
  unsupported("packed_type {} is not supported", number);
}

GatherPacked parse_gather(NodeParser& node) {
  const GatherPacked op{gathered_format(node.require<int64_t>("packed_type")), parse_positive(node, "K"),
                        node.element_type("output_dtype").value_or(ElementType::BFloat16)};
  if (!kFloats.contains(op.output_type) || op.output_type == ElementType::Float64)
    invalid_model("output_dtype must be float16, bfloat16 or float32");
  if (op.row_length % op.format.elements != 0)
    invalid_model("K must be a multiple of {} for {}, but is {}", op.format.elements, op.format.name,
                  op.row_length);
  return op;
}

void infer_gather(const GatherPacked& op, ShapeContext& node) {
  const Port table = node.input(0), indices = node.input(1), y = node.output(0);
  table.unify_type(ElementType::UInt8);
  indices.require_type(kIndices);
  y.unify_type(op.output_type);
  node.unify(table.with_rank(2)[1], bytes_for(op.format, op.row_length),
             "a row of data holds exactly the blocks of K values");
  if (!unify_rank_difference(y, indices, 1)) return;
  Dims shape = *indices.shape();
  shape.emplace_back(op.row_length);
  y.unify_shape(shape);
}

}  // namespace

Family packing_operators() {
  return {
      {"Pack", {29}, inputs(1), outputs(1), parse_pack, infer_pack},
      {"Unpack", {29}, inputs(2), outputs(1), parse_unpack, infer_unpack},
      {"DequantizePacked", {29}, inputs(1), outputs(1), parse_dequantize, infer_dequantize},
  };
}

Family packing_extensions() {
  return {{"com.microsoft.GatherPacked", {1}, inputs(2), outputs(1), parse_gather, infer_gather}};
}

}  // namespace sardonyx::ops
