#pragma once

#include <span>
#include <vector>

#include "core/run_context.h"
#include "core/shape.h"
#include "graph/graph.h"
#include "sardonyx/value.h"

namespace sardonyx {

/// Runs the subgraphs of control-flow nodes. The runtime implements it.
class SubgraphRunner {
 public:
  /// `inputs` are the subgraph's own, followed by its captures. The results that are tensors own their
  /// memory.
  virtual std::vector<Value> run_subgraph(const Graph& subgraph, std::vector<Value> inputs) = 0;

 protected:
  ~SubgraphRunner() = default;
};

/// [batch, heads, capacity, size].
struct PresentCache {
  std::byte* data;
  int64_t capacity;
  /// Otherwise the kernel has to copy the past.
  bool holds_past;
};

/// A kernel's inputs and outputs for one call.
///
/// The operator's shape rule has accepted the inputs, and every output that it could size is allocated but
/// not initialised. No output overlaps an input. A kernel is not called when all its outputs are empty.
class KernelCall {
 public:
  /// Absent inputs and outputs are null. The last `capture_count` inputs are for subgraphs. `spent` has
  /// those of them that are sequences which nothing needs after the call.
  KernelCall(std::span<const Value* const> inputs, int capture_count, std::span<Value* const> outputs,
             RunContext& context, SubgraphRunner* subgraphs = nullptr, std::byte* scratch = nullptr,
             std::span<Value* const> spent = {})
      : inputs_(inputs.first(inputs.size() - capture_count)),
        captures_(inputs.last(capture_count)),
        outputs_(outputs),
        context_(context),
        subgraphs_(subgraphs),
        scratch_(scratch),
        spent_(spent) {}

  int input_count() const { return static_cast<int>(inputs_.size()); }
  bool has_input(int index) const { return index < input_count() && inputs_[index] != nullptr; }
  const Tensor& input(int index) const { return input_value(index).tensor(); }
  /// Null when it is absent.
  const Tensor* optional_input(int index) const { return has_input(index) ? &input(index) : nullptr; }
  const Value& input_value(int index) const;
  /// For an input that is not read again. A sequence that nothing else needs can then be changed in place.
  Value take_input(int index) const { return take(input_value(index)); }

  int output_count() const { return static_cast<int>(outputs_.size()); }
  bool has_output(int index) const { return index < output_count() && outputs_[index] != nullptr; }
  bool is_sized(int output) const { return has_output(output) && outputs_[output]->is_tensor(); }
  /// An output that the shape rule has sized.
  Tensor& output(int index) const;
  /// An output whose size depends on the data.
  Tensor& allocate_output(int index, ElementType type, Shape shape) const;
  /// Where a present KV cache of `shape` goes, into whose sequences `count` rows are about to be written,
  /// from `first_rows` on. That is the past's own memory, if that is the session's state or the caller's
  /// buffer for it.
  PresentCache place_present(int index, const Tensor* past, ElementType type, const Shape& shape,
                             std::span<const int64_t> first_rows, int64_t count) const;
  /// Hands over a finished value of any kind, copying it if need be. Does nothing for an absent output.
  /// The items of a sequence must own their memory, or come from another sequence.
  void set_output(int index, const Value& value) const;
  /// Makes the first input the first output, as a view does. That must not be sized.
  void pass_on() const;

  /// Runs one of the node's subgraphs on `inputs` and the node's captures.
  std::vector<Value> run_subgraph(const Graph& subgraph, std::vector<Value> inputs) const;
  /// For a subgraph without inputs, after which no other runs. It takes the captures, as `take_input` would.
  std::vector<Value> run_branch(const Graph& branch) const;

  RunContext& context() const { return context_; }
  /// As many bytes as the bound kernel asked for.
  std::byte* scratch() const { return scratch_; }

 private:
  Value take(const Value& input) const;
  Value& output_value(int index) const;

  std::span<const Value* const> inputs_;
  std::span<const Value* const> captures_;
  std::span<Value* const> outputs_;
  RunContext& context_;
  SubgraphRunner* subgraphs_;
  std::byte* scratch_;
  std::span<Value* const> spent_;
};

}  // namespace sardonyx
