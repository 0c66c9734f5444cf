#include "loader/expansion.h"

#include <unordered_map>
#include <unordered_set>

#include "core/error.h"
#include "core/shape.h"
#include "core/type_set.h"

namespace sardonyx::loader {
namespace {

// Subgraphs and calls together. Every later pass recurses into subgraphs.
constexpr int kMaxNesting = 100;
// Calls count as nodes too, since they take time even when they leave nothing.
constexpr int kMaxInlinedNodes = 500'000;
constexpr std::size_t kMaxInlinedBytes = std::size_t{1} << 29U;
// As much as a file could have held dense.
constexpr int64_t kMaxSparseBytes = int64_t{1} << 31U;

class ExpansionCounter {
 public:
  /// How far in a node is.
  struct Depth {
    int levels = 0;
    /// The length of what the calls around it put before each name. Zero outside all calls.
    std::size_t prefix = 0;
  };

  explicit ExpansionCounter(const FunctionTable& functions) : functions_(functions) {}

  void count_graph(const onnx::GraphProto& graph, const Site& site, Depth depth) {
    count_names(graph.input_size() + graph.initializer_size() + graph.sparse_initializer_size(), depth);
    for (const onnx::SparseTensorProto& sparse : graph.sparse_initializer()) count_sparse(sparse);
    count_nodes(graph.node(), site, depth);
  }

 private:
  void count_nodes(const Repeated<onnx::NodeProto>& nodes, const Site& site, Depth depth) {
    if (depth.levels > kMaxNesting)
      fail(ErrorKind::LimitExceeded, "functions and subgraphs are nested more than {} deep", kMaxNesting);
    for (const onnx::NodeProto& node : nodes) {
      if (depth.prefix > 0 && ++nodes_ > kMaxInlinedNodes)
        fail(ErrorKind::LimitExceeded, "the model's functions expand to over {} nodes", kMaxInlinedNodes);
      count_names(1 + node.output_size(), depth);
      if (const Function* function = functions_.find(node)) {
        count_call(*function, node, site, depth);
      } else {
        for (const onnx::AttributeProto& attribute : node.attribute())
          count_attribute(attribute, site, depth);
      }
    }
  }

  void count_call(const Function& function, const onnx::NodeProto& node, const Site& site, Depth depth) {
    for (const Invocation* outer = site.invocation; outer != nullptr; outer = outer->caller.invocation) {
      if (&outer->function == &function) invalid_model("function \"{}\" calls itself", function.proto.name());
    }
    count_copy(function.proto);
    const Invocation invocation(function, node, site, site.scope);
    count_nodes(function.proto.node(), invocation.body,
                {depth.levels + 1, depth.prefix + label_of(node).size() + 1});
  }

  void count_attribute(const onnx::AttributeProto& attribute, const Site& site, Depth depth) {
    const auto [proto, home] = bind_attribute(attribute, site);
    if (proto == nullptr) return;
    if (proto != &attribute) count_copy(*proto);
    if (proto->has_sparse_tensor()) count_sparse(proto->sparse_tensor());
    if (proto->has_g() || proto->type() == onnx::AttributeProto::GRAPH)
      count_graph(proto->g(), *home, {depth.levels + 1, depth.prefix});
  }

  void count_sparse(const onnx::SparseTensorProto& sparse) {
    // Every call of a function shares one dense copy.
    if (!sparse_tensors_.insert(&sparse).second) return;
    try {
      require_rank_within_limit(sparse.dims_size());
      const Shape shape(sparse.dims().begin(), sparse.dims().end());
      const int64_t bytes = byte_size(element_type_from_code(sparse.values().data_type()), shape);
      if (bytes > kMaxSparseBytes - sparse_bytes_) {
        fail(ErrorKind::LimitExceeded,
             "with its shape {}, the model's sparse tensors would take over {} GiB when dense",
             to_string(shape), kMaxSparseBytes >> 30U);
      }
      sparse_bytes_ += bytes;
    } catch (const Error& error) {
      rethrow_in(fmt::format("sparse tensor \"{}\"", sparse.values().name()), error);
    }
  }

  void count_names(int count, Depth depth) {
    if (depth.prefix > 0) count_bytes(count * (sizeof(GraphValue) + depth.prefix));
  }

  /// What is read from a message takes about as much memory as the message.
  void count_copy(const google::protobuf::Message& message) {
    std::size_t& size = message_sizes_[&message];
    if (size == 0) size = message.SpaceUsedLong();
    count_bytes(size);
  }

  void count_bytes(std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > kMaxInlinedBytes)
      fail(ErrorKind::LimitExceeded, "the model's functions expand to over {} MiB", kMaxInlinedBytes >> 20U);
  }

  const FunctionTable& functions_;
  int nodes_ = 0;
  std::size_t bytes_ = 0;
  int64_t sparse_bytes_ = 0;
  std::unordered_map<const void*, std::size_t> message_sizes_;
  std::unordered_set<const void*> sparse_tensors_;
};

}  // namespace

void require_bounded_expansion(const onnx::GraphProto& graph, const Site& site,
                               const FunctionTable& functions) {
  ExpansionCounter(functions).count_graph(graph, site, {});
}

}  // namespace sardonyx::loader
