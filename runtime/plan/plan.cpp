#include "runtime/plan/plan.h"

#include <algorithm>
#include <unordered_map>

#include "core/memory.h"
#include "ops/custom.h"
#include "runtime/plan/arena_layout.h"
#include "runtime/run_node.h"

namespace sardonyx {
namespace {

constexpr std::size_t kFootprintOfStep = 1024;

// Memory that holds a value in one layout, and the views of it.
struct Buffer {
  std::size_t last_step = 0;
  // Comes from outside the plan, or is allocated on each run.
  bool outside_arena = false;
  ValueId result = kAbsent;
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

struct Slot {
  PlacedValue placed;
  Buffer* buffer = nullptr;
  std::size_t last_step = 0;
  Value* value = nullptr;
};

class PlanBuilder {
 public:
  PlanBuilder(Plan& plan, const SizedGraph& graph, Frame& frame)
      : plan_(plan), graph_(graph), frame_(frame) {}

  void find_lifetimes(const std::vector<Scheduled>& steps) {
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const Scheduled& step = steps[index];
      for (const PlacedValue& input : step.claim.inputs) {
        if (input.value == kAbsent) continue;
        Slot& slot = slot_of(input);
        if (slot.buffer == nullptr) slot.buffer = &buffers_.emplace_back(Buffer{.outside_arena = true});
        slot.last_step = slot.buffer->last_step = index;
      }
      for (const PlacedValue& output : step.claim.outputs) {
        if (output.value == kAbsent) continue;
        Slot& slot = slot_of(output);
        slot.buffer = step.claim.is_view ? slot_of(step.claim.inputs[0]).buffer : &buffers_.emplace_back();
        slot.last_step = slot.buffer->last_step = index;
        if (escapes(slot)) slot.buffer->result = output.value;
        slot.buffer->outside_arena |= escapes(slot) || !graph_[output.value].shape ||
                                      graph_[output.value].type.element == ElementType::String;
      }
    }
  }

  void add_step(Scheduled& scheduled) {
    Claim& claim = scheduled.claim;
    Plan::Step step{.run = std::move(claim.run), .capture_count = scheduled.capture_count};
    step.node = claim.nodes.empty() ? first_user_of(claim.inputs[0].value) : claim.nodes.front();
    for (const PlacedValue& input : claim.inputs) {
      step.inputs.push_back(input.value == kAbsent ? nullptr : locate_input(slot_of(input)));
    }
    for (const PlacedValue& output : claim.outputs) {
      step.outputs.push_back(output.value == kAbsent ? nullptr
                                                     : place_output(slot_of(output), scheduled, step));
    }
    if (claim.scratch_bytes != 0) {
      const std::size_t offset = arena_.allocate(claim.scratch_bytes);
      arena_.release(offset, claim.scratch_bytes);
      step.scratch =
          add_arena_tensor({ElementType::UInt8, {static_cast<int64_t>(claim.scratch_bytes)}, offset});
    }
    for (const auto* ports : {&claim.inputs, &claim.outputs}) {
      for (const PlacedValue& port : *ports) {
        if (port.value != kAbsent) release_if_done(slot_of(port), step);
      }
    }
    plan_.steps.push_back(std::move(step));
    plan_.arena_bytes = arena_.size();
    plan_.footprint += kFootprintOfStep + claim.footprint;
  }

 private:
  Slot& slot_of(PlacedValue placed) {
    const auto key = static_cast<std::int64_t>(placed.value) * 256 + static_cast<int>(placed.layout);
    return slots_.try_emplace(key, Slot{placed}).first->second;
  }

  bool escapes(const Slot& slot) const {
    return slot.placed.layout == Layout::RowMajor && graph_[slot.placed.value].escapes;
  }

  const Node* first_user_of(ValueId value) const {
    return graph_[value].producer != nullptr ? graph_[value].producer : graph_[value].readers.front();
  }

  const Value* locate_input(Slot& slot) {
    if (slot.value != nullptr) return slot.value;
    const ValueId value = slot.placed.value;
    const ConstantPtr& constant = graph_[value].constant;
    if (!constant || graph_.is_weight(value)) return slot.value = &frame_.at(value);
    plan_.footprint += constant->byte_size();
    plan_.values.emplace_back(constant->tensor());  // Keeps the elements alive.
    return slot.value = &plan_.values.emplace_back(borrowed(constant->tensor()));
  }

  Value* place_output(Slot& slot, const Scheduled& scheduled, Plan::Step& step) {
    if (!graph_[slot.placed.value].shape)
      return slot.value = step.presents.emplace_back(&frame_.at(slot.placed.value), slot.placed.value).first;
    const ElementType type = graph_[slot.placed.value].type.element;
    const Shape& shape = graph_.shape(slot.placed.value);
    Buffer& buffer = *slot.buffer;
    if (buffer.outside_arena) {
      slot.value = escapes(slot) ? &frame_.at(slot.placed.value) : &plan_.values.emplace_back();
      if (scheduled.claim.is_view) {
        step.run = [from = step.inputs[0], to = slot.value, shape](const KernelCall&) {
          *to = from->tensor().reshaped(shape);
        };
      } else {
        step.allocations.push_back({slot.value, type, shape, buffer.result});
      }
      return slot.value;
    }

    if (!scheduled.claim.is_view) {
      buffer.bytes = byte_size(type, shape);
      Buffer* dying = overwritable_input(scheduled.claim, buffer.bytes);
      buffer.offset = dying != nullptr ? dying->offset : arena_.allocate(buffer.bytes);
      if (dying != nullptr) dying->last_step = kReleased;
      if (buffer.bytes >= largest_block_) {
        largest_block_ = buffer.bytes;
        plan_.largest_buffer_node = step.node;
      }
    }
    return slot.value = add_arena_tensor(
               {type, shape, buffer.offset, scheduled.claim.is_view ? step.inputs[0] : nullptr});
  }

  Value* add_arena_tensor(Plan::ArenaTensor tensor) {
    return &plan_.arena_tensors.emplace_back(std::move(tensor)).value;
  }

  // Writing where the kernel has just read spares the cache a second block.
  Buffer* overwritable_input(const Claim& claim, std::size_t bytes) {
    if (!claim.may_overwrite) return nullptr;
    Buffer* buffer = slot_of(claim.inputs[*claim.may_overwrite]).buffer;
    const auto reads =
        std::ranges::count(claim.inputs, buffer, [&](PlacedValue input) { return slot_of(input).buffer; });
    const bool is_last_read = reads == 1 && buffer->last_step == plan_.steps.size();
    return is_last_read && !buffer->outside_arena && buffer->bytes == bytes ? buffer : nullptr;
  }

  void release_if_done(Slot& slot, Plan::Step& step) {
    const std::size_t index = plan_.steps.size();
    Buffer& buffer = *slot.buffer;
    if (buffer.outside_arena) {
      const bool lasts = escapes(slot) || graph_[slot.placed.value].constant;
      if (slot.last_step == index && !lasts) step.releases.push_back(slot.value);
    } else if (buffer.last_step == index) {
      arena_.release(buffer.offset, buffer.bytes);
      buffer.last_step = kReleased;
    }
  }

  static constexpr std::size_t kReleased = -1;

  Plan& plan_;
  const SizedGraph& graph_;
  Frame& frame_;
  std::deque<Buffer> buffers_;
  std::unordered_map<std::int64_t, Slot> slots_;
  ArenaLayout arena_;
  std::size_t largest_block_ = 0;
};

}  // namespace

std::unique_ptr<Plan> make_plan(Segment segment, const SizedGraph& graph, std::vector<Scheduled> steps,
                                Frame& frame, bool describe_steps) {
  auto plan = std::make_unique<Plan>();
  plan->segment = std::move(segment);
  plan->steps.reserve(steps.size());
  PlanBuilder builder(*plan, graph, frame);
  builder.find_lifetimes(steps);
  for (Scheduled& step : steps) {
    builder.add_step(step);
    if (describe_steps) plan->steps.back().description = describe_step(graph.graph(), step);
  }
  if (plan->largest_buffer_node == nullptr && !steps.empty())
    plan->largest_buffer_node = plan->steps.front().node;
  return plan;
}

void attach(Plan& plan, std::byte* arena) {
  if (plan.attached_to == arena) return;
  for (auto& [type, shape, offset, viewed, value] : plan.arena_tensors) {
    if (kSharesBlocks) {
      value = Tensor(type, shape, arena + offset, nullptr);
    } else if (viewed != nullptr) {
      value = viewed->tensor().reshaped(shape);
    } else {
      value = borrowed(plan.values.emplace_back(uninitialized_tensor(type, shape)).tensor());
    }
  }
  plan.attached_to = arena;
}

Step describe_step(const Graph& graph, const Scheduled& step) {
  Step description{
      .backend = std::string(step.backend), .kernel = step.claim.kernel, .note = step.claim.note};
  for (const Node* node : step.claim.nodes) {
    for (const auto& [name, op] : node->sources) {
      description.nodes.push_back(name);
      description.operators.emplace_back(op);
    }
    if (!node->sources.empty()) continue;
    description.nodes.push_back(label(graph, *node));
    description.operators.emplace_back(node->is(ops::kCustom) ? node->op_type : node->op->name());
  }
  return description;
}

}  // namespace sardonyx
