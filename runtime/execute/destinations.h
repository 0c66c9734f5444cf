#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "runtime/prepared_graph.h"
#include "sardonyx/session.h"

namespace sardonyx {

/// Whether any tensor of `value` lies partly in `bytes`.
bool overlap(std::span<const std::byte> bytes, const Value& value);

/// The caller's buffers for one run's outputs.
class Destinations {
 public:
  Destinations() = default;
  /// Throws unless each buffer is for an output of its own, and overlaps no other and no input. It may start
  /// where the input does that its output feeds on the next run.
  Destinations(const PreparedGraph& prepared, std::span<const OutputBuffer> buffers,
               std::span<const NamedValue> inputs);

  /// For a present KV cache: all of its buffer, if it may be written during the run, and else nothing.
  Value offer(ValueId value) const;

  /// A tensor in the buffer for `value`, if it has one. Throws when the tensor does not suit that buffer.
  std::optional<Tensor> place(ValueId value, ElementType type, const Shape& shape) const;

  /// Moves a result that is an input, or a view of one, out of the way of a buffer that overwrites that
  /// input.
  void keep_clear(ValueId value, Value& result) const;
  /// `result` in the buffer for `value`, copied if it is not there yet. Without a buffer, in memory of its
  /// own.
  Value deliver(ValueId value, const Value& result) const;

 private:
  struct Destination {
    ValueId value;
    const OutputBuffer* buffer;
    bool overwrites_input = false;
    /// Attention extends that input, and nothing else reads it.
    bool is_in_place = false;
  };

  const Destination* find(ValueId value) const;
  static Tensor tensor_in(const OutputBuffer& buffer, ElementType type, const Shape& shape);

  std::vector<Destination> destinations_;
};

}  // namespace sardonyx
