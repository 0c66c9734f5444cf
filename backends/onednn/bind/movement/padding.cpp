#include "ops/tensor/padding.h"

#include <algorithm>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/movement/lookup.h"
#include "backends/reference/tensor/padding.h"

namespace sardonyx::onednn {
namespace {

Ints padded_positions(ops::PadMode mode, int64_t size, int64_t before, int64_t padded_size) {
  Ints table(padded_size);
  for (int64_t i = 0; i < padded_size; ++i) {
    const int64_t position = i - before;
    if (mode != ops::PadMode::Constant) {
      table[i] = reference::repeated_position(mode, position, size);
    } else {
      table[i] = position >= 0 && position < size ? position : Lookup::kOutside;
    }
  }
  return table;
}

}  // namespace

void claim_pad(Planner& planner, const Node& node) {
  const auto& [mode, constant] = node.op->as<ops::Pad>();
  const std::optional<Ints> pads = planner.integers(node.input(1));
  const std::optional<Ints> axes = planner.integers(node.input(3));
  std::optional<float> filler =
      node.input(2) == kAbsent ? constant.value_or(0) : planner.scalar(node.input(2));
  if (planner.is_bytes(node.input(2)) && planner.graph()[node.input(2)].constant)
    filler = static_cast<std::uint8_t>(planner.graph()[node.input(2)].constant->bytes().front());
  if (!pads || !axes || !filler) return planner.refuse(node, "its pads or its value are not constant");
  if (std::ranges::any_of(*pads, [](int64_t cells) { return cells < 0; }))
    return planner.refuse(node, "it crops");
  if (!fits_tables(planner, node)) return planner.refuse(node, "its axes are too long");

  const Shape& input = planner.shape(node.inputs[0]);
  const Shape& output = planner.shape(node.outputs[0]);
  Lookup lookup{std::vector<Ints>(input.size()), *filler};
  for (int i = 0; i < std::ssize(*pads) / 2; ++i) {
    const int axis = axes->empty() ? i : normalize_axis((*axes)[i], std::ssize(input));
    if (output[axis] != input[axis])
      lookup.tables[axis] = padded_positions(mode, input[axis], (*pads)[i], output[axis]);
  }
  claim_lookup(planner, node, planner.layout_of(node.inputs[0]), lookup, "pad");
}

}  // namespace sardonyx::onednn
