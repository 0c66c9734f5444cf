// What the runtime asks of a fast backend. Whatever it does not claim runs on the reference backend.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "backends/kernel_call.h"
#include "backends/sized_graph.h"

namespace sardonyx {

/// How a tensor's elements are ordered in memory. Any other than row-major is the backend's own business:
/// the runtime only compares layouts, and asks for a conversion where a reader wants another.
enum class Layout : std::uint8_t { RowMajor };

struct PlacedValue {
  ValueId value;
  Layout layout = Layout::RowMajor;
};

/// A kernel bound to concrete shapes, which computes some nodes. It runs in the place of the last of them.
struct Claim {
  std::vector<const Node*> nodes;
  /// What `run` gets, in this order. Values that pass only between `nodes` are never stored.
  std::vector<PlacedValue> inputs;
  std::vector<PlacedValue> outputs;
  /// Belongs to one session, so it may keep state.
  std::function<void(const KernelCall&)> run;
  /// The output is the memory of the input, read another way, and `run` is not set.
  bool is_view = false;
  /// An input of the first output's size that the kernel may overwrite with it, if nothing needs it later.
  std::optional<int> may_overwrite;
  std::string kernel;
  std::string note;
  std::size_t scratch_bytes = 0;
  /// Roughly what `run` keeps alive, generated code for instance. The cache of plans budgets with it.
  std::size_t footprint = 0;
};

struct Partition {
  std::vector<Claim> claims;
  /// Why nodes were left to the reference backend.
  std::unordered_map<const Node*, std::string> refusals;
};

/// One object serves all sessions of a program, from any thread, and holds the weights that it has packed.
class FastBackend {
 public:
  virtual ~FastBackend() = default;

  virtual std::string_view name() const = 0;

  /// Set for attention with a KV cache that it will claim at any size, when its queries and values have these
  /// types.
  virtual std::optional<CachePorts> cache_ports(const Node& node, ElementType queries,
                                                ElementType values) const = 0;

  /// Called for each new set of input shapes, so it must be cheap after the first time. Values that come
  /// from outside `graph`, or from nodes that it leaves, are row-major.
  virtual Partition claim(const SizedGraph& graph) const = 0;

  /// A kernel from one tensor to the same in another layout. Its `inputs` and `outputs` are not read.
  virtual Claim convert(const Shape& shape, Layout from, Layout to) const = 0;
};

}  // namespace sardonyx
