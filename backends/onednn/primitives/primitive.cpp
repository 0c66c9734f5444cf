#include "backends/onednn/primitives/primitive.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "backends/onednn/primitives/primitives.h"
#include "core/memory.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

// Mostly generated code.
constexpr std::size_t kFootprintOfPrimitive = std::size_t{768} << 10U;
constexpr std::string_view kFormatPrefix = "onednn ";

}  // namespace

bool fits_descriptor(ShapeView shape) {
  return !shape.empty() && shape.size() <= DNNL_MAX_NDIMS &&
         element_count(shape) <= std::numeric_limits<int>::max();
}

bool fits_primitive(const ops::Window& window) {
  constexpr double kMostGrowth = 16;
  constexpr double kHarmlessCells = 65536;
  double real = 1;
  double spanned = 1;
  for (int axis = 0; axis < window.rank(); ++axis) {
    const auto cells = static_cast<double>(window.input[axis] + window.output[axis]);
    real *= cells;
    spanned *= cells + static_cast<double>(std::abs(window.pads_begin[axis])) +
               static_cast<double>(std::abs(window.pads_end[axis])) +
               static_cast<double>(window.strides[axis]);
  }
  return window.rank() <= 3 && spanned <= kMostGrowth * real + kHarmlessCells &&
         spanned <= std::numeric_limits<int>::max();
}

dnnl::memory::desc describe(const Shape& shape, Layout layout) {
  return {shape, dnnl::memory::data_type::f32, stored_strides(shape, layout)};
}

std::optional<Descriptor> fast_descriptor(const Describer& describer, const dnnl::post_ops& attached) {
  Descriptor descriptor{{}, task_count(describer.multiplications)};
  create_for_tasks(descriptor.tasks, [&] {
    dnnl::primitive_attr attributes;
    // The library's own scratchpad is not safe when two sessions run one cached primitive.
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    // The default comes from the environment, and may be bfloat16.
    attributes.set_fpmath_mode(describer.may_round ? dnnl::fpmath_mode::bf16 : dnnl::fpmath_mode::strict);
    attributes.set_post_ops(attached);
    descriptor = {describer.describe(attributes), descriptor.tasks};
  });
  if (!descriptor || std::string_view(descriptor.impl_info_str()).starts_with("ref")) return std::nullopt;
  return descriptor;
}

Primitive::Primitive(const Descriptor& descriptor, Claim& claim)
    : descriptor_(descriptor), stream_(descriptor.tasks) {
  create_for_tasks(descriptor.tasks, [&] { primitive_ = dnnl::primitive(descriptor); });
  output_ = add_argument(DNNL_ARG_DST, descriptor.dst_desc(0));
  scratch_offsets_.emplace_back(add_argument(DNNL_ARG_SCRATCHPAD, descriptor.scratchpad_desc()), 0);
  claim.kernel = descriptor.impl_info_str();
  if (claim.kernel.find("amx") != std::string::npos) add_note(claim, kRoundsToBFloat16);
  claim.scratch_bytes = descriptor.scratchpad_desc().get_size();
  claim.footprint += kFootprintOfPrimitive;
}

dnnl::memory Primitive::add_argument(int argument, const dnnl::memory::desc& layout) {
  return arguments_[argument] = dnnl::memory(layout, engine(), DNNL_MEMORY_NONE);
}

void Primitive::read_input(int argument, const dnnl::memory::desc& layout, int input) {
  inputs_.emplace_back(add_argument(argument, layout), input);
}

void Primitive::read_fixed(int argument, const dnnl::memory::desc& layout, const float* data) {
  add_argument(argument, layout).set_data_handle(const_cast<float*>(data));
}

void Primitive::read_reordered(int argument, const dnnl::memory::desc& given, int input, Claim& claim) {
  const dnnl::memory::desc wanted = descriptor_.query_md(dnnl::query::exec_arg_md, argument);
  if (wanted == given) return read_input(argument, given, input);
  const dnnl::memory from(given, engine(), DNNL_MEMORY_NONE);
  const dnnl::memory to = add_argument(argument, wanted);
  const std::size_t offset = (claim.scratch_bytes + kAlignment - 1) / kAlignment * kAlignment;
  claim.scratch_bytes = offset + wanted.get_size();
  inputs_.emplace_back(from, input);
  scratch_offsets_.emplace_back(to, offset);
  create_for_tasks(descriptor_.tasks, [&] { reordered_.push_back({dnnl::reorder(from, to), from, to}); });
}

bool Primitive::operator()(const KernelCall& call) {
  return stream_.execute([&](dnnl::stream& stream) {
    for (const auto& [memory, input] : inputs_)
      memory.set_data_handle(const_cast<float*>(input_floats(call, input)));
    for (const auto& [memory, offset] : scratch_offsets_) memory.set_data_handle(call.scratch() + offset);
    output_.set_data_handle(output_floats(call));
    for (auto& [reorder, from, to] : reordered_) reorder.execute(stream, from, to);
    primitive_.execute(stream, arguments_);
  });
}

const float* reordered_weights(WeightStore& store, const ConstantPtr& weights,
                               const dnnl::memory::desc& given, const dnnl::memory::desc& wanted) {
  const std::vector<std::uint8_t> blob = dnnl::memory::desc(wanted).get_blob();
  const std::string format = std::string(kFormatPrefix) + std::string(blob.begin(), blob.end());
  return store.rearranged(
      weights, format, wanted.get_size() / sizeof(float), [=](const float* from, float* to) {
        dnnl::memory source(given, engine(), const_cast<float*>(from));
        dnnl::memory target(wanted, engine(), to);
        dnnl::reorder reorder;
        create_for_tasks(worker_count(), [&] { reorder = dnnl::reorder(source, target); });
        Stream(worker_count()).execute([&](dnnl::stream& stream) {
          reorder.execute(stream, source, target);
        });
      });
}

std::optional<dnnl::memory::desc> reordered_layout(const WeightStore& store, const ConstantPtr& weights) {
  for (const std::string& format : store.formats(weights)) {
    if (!format.starts_with(kFormatPrefix)) continue;
    return dnnl::memory::desc(std::vector<std::uint8_t>(format.begin() + kFormatPrefix.size(), format.end()));
  }
  return std::nullopt;
}

}  // namespace sardonyx::onednn
