#include "ops/tensor/reshape.h"

#include <algorithm>

#include "backends/reference/families.h"
#include "core/elements.h"

namespace sardonyx::reference {
namespace {

void copy_input(const KernelCall& call) { copy_elements(call.input(0), call.output(0)); }

void identity(const KernelCall& call) { call.set_output(0, call.input_value(0)); }

void shape_of(const ops::ShapeOf& op, const KernelCall& call) {
  const Shape& shape = call.input(0).shape();
  const auto [first, end] = op.axes(std::ssize(shape));
  std::copy(shape.begin() + first, shape.begin() + end, call.output(0).mutable_data<int64_t>().begin());
}

void size_of(const KernelCall& call) { call.output(0).mutable_data<int64_t>()[0] = call.input(0).size(); }

}  // namespace

Family reshape_kernels() {
  return {
      {"Flatten", kernel<copy_input>},   {"Identity", kernel<identity>}, {"Reshape", kernel<copy_input>},
      {"Shape", kernel<shape_of>},       {"Size", kernel<size_of>},      {"Squeeze", kernel<copy_input>},
      {"Unsqueeze", kernel<copy_input>},
  };
}

}  // namespace sardonyx::reference
