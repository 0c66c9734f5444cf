// The way into oneDNN: descriptors, post-ops, and a primitive wired to a claim's inputs.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "backends/onednn/planning/post_op_chain.h"
#include "backends/onednn/primitives/stream.h"
#include "ops/nn/window.h"

namespace sardonyx::onednn {

/// Whether oneDNN can describe a tensor of this shape at all.
bool fits_descriptor(ShapeView shape);
dnnl::memory::desc describe(const Shape& shape, Layout layout);

inline double multiplications(ShapeView result, int64_t terms_in_each) {
  return static_cast<double>(element_count(result)) * static_cast<double>(terms_in_each);
}

struct Describer {
  /// About how many the primitive takes.
  double multiplications;
  /// Makes a descriptor with the given attributes, or an empty one.
  std::function<dnnl::primitive_desc(const dnnl::primitive_attr&)> describe;
  /// Whether the primitive may round its operands to bfloat16.
  bool may_round = false;
};

/// oneDNN gains by rounding float32 tensors only on AMX.
inline bool primitives_may_round(const Planner& planner) {
  return planner.rounds_products() && simd::has_amx();
}

struct Descriptor : dnnl::primitive_desc {
  int tasks;
};

/// Empty if oneDNN has nothing but a `ref` kernel, which is a scalar loop.
std::optional<Descriptor> fast_descriptor(const Describer& describer, const dnnl::post_ops& attached = {});

/// A primitive and where its arguments come from. Its result is the claim's output.
class Primitive {
 public:
  /// Names the claim's kernel and asks for its scratch memory.
  Primitive(const Descriptor& descriptor, Claim& claim);

  void read_input(int argument, const dnnl::memory::desc& layout, int input);
  void read_fixed(int argument, const dnnl::memory::desc& layout, const float* data);
  /// An input that must be reordered, on every run, into the layout that the primitive wants.
  void read_reordered(int argument, const dnnl::memory::desc& given, int input, Claim& claim);

  /// Returns what `Stream::execute` does.
  bool operator()(const KernelCall& call);

 private:
  struct Reordered {
    dnnl::reorder reorder;
    dnnl::memory from;
    dnnl::memory to;
  };

  dnnl::memory add_argument(int argument, const dnnl::memory::desc& layout);

  Descriptor descriptor_;
  dnnl::primitive primitive_;
  Stream stream_;
  std::unordered_map<int, dnnl::memory> arguments_;
  std::vector<std::pair<dnnl::memory, int>> inputs_;
  std::vector<std::pair<dnnl::memory, std::size_t>> scratch_offsets_;
  std::vector<Reordered> reordered_;
  dnnl::memory output_;
};

/// Weights in the layout `wanted`, reordered once. `given` describes them as the model has them.
const float* reordered_weights(WeightStore& store, const ConstantPtr& weights,
                               const dnnl::memory::desc& given, const dnnl::memory::desc& wanted);
/// The layout that `reordered_weights` has already given them, if any.
std::optional<dnnl::memory::desc> reordered_layout(const WeightStore& store, const ConstantPtr& weights);

}  // namespace sardonyx::onednn
