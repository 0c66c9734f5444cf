// A segment of a graph bound to concrete shapes: kernels chosen, and every intermediate given its place.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "backends/kernel_call.h"
#include "runtime/frame.h"
#include "runtime/plan/schedule.h"
#include "runtime/plan/segment.h"
#include "sardonyx/session.h"

namespace sardonyx {

struct Plan {
  /// A tensor that is made anew on each run, because it outlives the plan or holds strings.
  struct Allocation {
    Value* target;
    ElementType type;
    Shape shape;
    /// The value that is this tensor, or a view of it, when the plan has ended. `kAbsent` if there is none.
    ValueId result;
  };

  struct ArenaTensor {
    ElementType type;
    Shape shape;
    std::size_t offset;
    /// The tensor that this is a view of, if it is one.
    const Value* viewed = nullptr;
    /// Points into `attached_to`.
    Value value;
  };

  struct Step {
    /// Not set when there is nothing to compute.
    std::function<void(const KernelCall&)> run;
    std::vector<const Value*> inputs;
    int capture_count = 0;
    std::vector<Value*> outputs;
    std::vector<Allocation> allocations;
    /// The present KV caches, which the kernel sizes.
    std::vector<std::pair<Value*, ValueId>> presents;
    std::vector<Value*> releases;
    /// Bytes. Null if the kernel needs none.
    Value* scratch = nullptr;
    /// Whom to blame for a failure.
    const Node* node = nullptr;
    /// Filled in only for an observer.
    sardonyx::Step description;
  };

  Segment segment;
  std::vector<Step> steps;
  // Steps point at the elements of these two.
  std::deque<ArenaTensor> arena_tensors;
  std::deque<Value> values;

  std::size_t arena_bytes = 0;
  /// The node with the largest block, to blame if the arena is too large.
  const Node* largest_buffer_node = nullptr;
  const std::byte* attached_to = nullptr;
  /// Roughly the memory that the plan itself takes.
  std::size_t footprint = 0;
};

std::unique_ptr<Plan> make_plan(Segment segment, const SizedGraph& graph, std::vector<Scheduled> steps,
                                Frame& frame, bool describe_steps);

/// Points the plan's tensors into an arena of at least `arena_bytes`.
void attach(Plan& plan, std::byte* arena);

/// For an observer.
Step describe_step(const Graph& graph, const Scheduled& step);

}  // namespace sardonyx
