#include "runtime/passes/rewrites/cached_attention.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/convert.h"
#include "core/type_set.h"
#include "ops/nn/softmax.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/slicing.h"
#include "runtime/passes/rewrites/quantization.h"

namespace sardonyx::passes {
namespace {

constexpr int kMostSteps = 8;

bool is(const Node* node, std::string_view op) { return node != nullptr && node->is(op); }

// Two sizes that both vary are taken to be equal, which can seldom be proved. The operator checks it on each
// run.
bool are_alike(const Ints& a, const Ints& b, int axes) {
  return std::equal(a.begin(), a.begin() + axes, b.begin(),
                    [](int64_t x, int64_t y) { return x == y || (x < 0 && y < 0); });
}

class Matcher {
 public:
  Matcher(Rewriter& graph, const Node& weighing, ElementType type) : graph_(graph), type_(type) {
    found_.last = &weighing;
  }

  CachedAttention run() {
    const Node& weighing = *found_.last;
    found_.nodes = {&weighing};
    const Ints values = follow_cache(weighing.input(1), found_.values);
    const Node& product = follow_scores(follow_weights(weighing.input(0)));
    found_.queries = past_factors(product.input(0), /*takes=*/false);
    const Node* transpose = graph_.producer(past_factors(product.input(1)));
    require(is(transpose, "Transpose") && transpose->op->as<ops::Transpose>().order(4) == Ints{0, 1, 3, 2},
            "its keys are not transposed as usual");
    const Ints keys = follow_cache(take(*transpose).input(0), found_.keys);

    const Ints queries = shape_of(found_.queries), result = shape_of(weighing.output(0));
    const Ints new_keys = shape_of(found_.keys.concat->input(1)),
               new_values = shape_of(found_.values.concat->input(1));
    const bool shares_heads = keys[1] == 1 || keys[1] == queries[1] || keys[1] < 0 || queries[1] < 0;
    require(shares_heads && are_alike(queries, keys, 1) && are_alike(keys, values, 2) &&
                are_alike(queries, result, 1) && (queries[1] != 1 || result[1] == 1) &&
                (queries[2] != 1 || result[2] == 1) && are_alike(new_keys, new_values, 3),
            "its operands broadcast");
    require(found_.keys.concat != found_.values.concat, "its keys are its values");
    const auto has_type = [&](ValueId value) { return graph_.type(value) == type_; };
    require(kFloats.contains(type_) &&
                (has_type(weighing.output(0)) || graph_.type(weighing.output(0)) == ElementType::Float32) &&
                std::ranges::all_of(std::array{found_.queries, found_.keys.last->output(0),
                                               found_.values.last->output(0), found_.keys.concat->output(0)},
                                    has_type),
            "its operands differ in type");
    require(std::isnormal(static_cast<float>(found_.scale)), "its scale is out of range");
    require_private();
    return found_;
  }

 private:
  const Node& take(const Node& node) { return *found_.nodes.emplace_back(&node); }

  Ints shape_of(ValueId value, std::size_t rank = 4) {
    const std::optional<Ints>& shape = graph_.identities(value).shape;
    require(shape && shape->size() == rank, "the ranks of its values are not as usual");
    return *shape;
  }

  /// A constant, or one that exporters compute from the size of a head.
  std::optional<double> number_of(ValueId value, int steps_left = kMostSteps) {
    const SizeIdentities& known = graph_.identities(value);
    if (!known.shape || known.shape->size() > 4 ||
        std::ranges::count(*known.shape, 1) != std::ssize(*known.shape))
      return std::nullopt;
    if (const ConstantPtr constant = graph_.constant(value)) return scalar_of<double>(constant->tensor());
    if (known.elements)
      return known.elements->front() >= 0 ? std::optional<double>(known.elements->front()) : std::nullopt;
    const Node* node = graph_.producer(value);
    if (node == nullptr || node->inputs.empty() || steps_left == 0 || !kFloats.contains(graph_.type(value)))
      return std::nullopt;
    const std::optional<double> x = number_of(node->input(0), steps_left - 1);
    const std::optional<double> y =
        node->is("Div") || node->is("Pow") ? number_of(node->input(1), steps_left - 1) : std::nullopt;
    if (x && y) return node->is("Div") ? *x / *y : std::pow(*x, *y);
    if (x && node->is("Sqrt")) return std::sqrt(*x);
    return node->is("Cast") ? x : std::nullopt;
  }

  /// Goes back through constant factors, and through Casts that lose nothing of what the operands' type
  /// holds. Unless it `takes` those nodes, others may read them too.
  ValueId past_factors(ValueId value, bool takes = true) {
    for (int step = 0; step < kMostSteps; ++step) {
      const Node* node = graph_.producer(value);
      if (node == nullptr) break;
      int running = 0;
      if (node->is("Mul") || node->is("Div")) {
        running = node->is("Mul") && number_of(node->input(0)) ? 1 : 0;
        const std::optional<double> number = number_of(node->input(1 - running));
        if (!number || graph_.rank(node->input(running)) != 4) break;
        found_.scale *= node->is("Mul") ? *number : 1 / *number;
      } else if (!keeps_values(*node) ||
                 (!takes && graph_.type(value) == type_ && graph_.type(node->input(0)) != type_)) {
        break;
      }
      (takes ? found_.nodes : shared_).push_back(node);
      value = node->input(running);
    }
    return value;
  }

  bool keeps_values(const Node& node) {
    const ElementType to = graph_.type(node.output(0));
    return node.is("Identity") || (node.is("Cast") && kFloats.contains(graph_.type(node.input(0))) &&
                                   (to == ElementType::Float32 || to == type_));
  }

  /// Returns the input of the Softmax.
  ValueId follow_weights(ValueId value) {
    const Node* node = graph_.producer(value);
    for (int step = 0; step < kMostSteps && node != nullptr && !node->is("Softmax"); ++step) {
      const Node* test = node->is("Where") ? graph_.producer(node->input(0)) : nullptr;
      const bool is_guard =
          is(test, "IsNaN") && test->input(0) == node->input(2) && number_of(node->input(1)) == 0;
      if (!is_guard && !keeps_values(*node)) break;
      if (is_guard) take(*test);
      found_.has_guard = found_.has_guard || is_guard;
      node = graph_.producer(take(*node).input(is_guard ? 2 : 0));
    }
    require(is(node, "Softmax"), "its weights are not a Softmax");
    const AxisSplit split = node->op->as<ops::Softmax>().split(Shape{2, 2, 2, 3});
    require(split.length == 3, "its Softmax is not along the keys");
    return take(*node).input(0);
  }

  const Node& follow_scores(ValueId value) {
    const Node* node = graph_.producer(past_factors(value));
    if (is(node, "Add")) {
      require(found_.scale == 1 && node->opset >= 7, "its mask is scaled too");
      const int side = leads_to_product(node->input(0)) ? 0 : 1;
      found_.mask = take(*node).input(1 - side);
      node = graph_.producer(past_factors(node->input(side)));
    }
    require(is(node, "MatMul"), "its scores are more than a scaled product and one mask");
    return take(*node);
  }

  bool leads_to_product(ValueId value) {
    Matcher trial(graph_, *found_.last, type_);
    return is(graph_.producer(trial.past_factors(value)), "MatMul");
  }

  const Node* past_casts(ValueId value) {
    const Node* node = graph_.producer(value);
    for (int step = 0; step < kMostSteps && node != nullptr && keeps_values(*node); ++step)
      node = graph_.producer(take(*node).input(0));
    return node;
  }

  /// Goes back to the Concat, through the repeating of each head for its group. Returns the shape of `value`.
  Ints follow_cache(ValueId value, CachePath& path) {
    Ints shape = shape_of(value);
    const std::size_t first = found_.nodes.size();
    const Node* node = &path == &found_.keys ? graph_.producer(past_factors(value)) : past_casts(value);
    if (is(node, "Reshape")) {
      const Node* expand = graph_.producer(take(*node).input(0));
      const Node* unsqueeze = is(expand, "Expand") ? graph_.producer(take(*expand).input(0)) : nullptr;
      require(is(unsqueeze, "Unsqueeze"), "its heads are not repeated as usual");
      const Ints single = shape_of(take(*unsqueeze).output(0), 5), repeated = shape_of(expand->output(0), 5);
      const Ints cache = shape_of(unsqueeze->input(0));
      const int64_t group = repeated[2];
      const Ints wanted{cache[0], checked_multiply(cache[1], group), cache[2], cache[3]};
      require(single == Ints{cache[0], cache[1], 1, cache[2], cache[3]} && cache[1] > 0 && group > 0 &&
                  repeated == Ints{cache[0], cache[1], group, cache[2], cache[3]} &&
                  (shape == wanted || graph_.identities(node->input(1)).elements == wanted),
              "its heads are not certainly repeated as usual");
      for (int axis = 0; axis < 4; ++axis) {
        if (shape[axis] < 0) path.synonyms[shape[axis]] = wanted[axis];
      }
      shape = wanted;
      node = past_casts(unsqueeze->input(0));
    }
    require(is(node, "Concat") && node->inputs.size() == 2 &&
                normalize_axis(node->op->as<ops::Concat>().axis, 4) == 2,
            "its keys and values are not both joined to a past");
    path.concat = path.last = &take(*node);
    shape_of(node->input(0));
    for (const Node* next = node; next == node || (next != nullptr && keeps_values(*next));
         next = graph_.only_reader(next->output(0))) {
      if (graph_.is_output(next->output(0))) path.last = next;
    }
    for (const Node* on_path : std::span(found_.nodes).subspan(first)) {
      for (const Node* reader : graph_.readers(on_path->output(0))) {
        if (reader->is("Shape") && graph_.identities(reader->output(0)).elements)
          path.shape_readers.push_back(reader);
      }
    }
    return shape;
  }

  void require_private() {
    std::vector<const Node*> inside = found_.nodes;
    for (const CachePath* path : {&found_.keys, &found_.values})
      inside.insert(inside.end(), path->shape_readers.begin(), path->shape_readers.end());
    for (const Node* node : found_.nodes) {
      if (node == found_.last) continue;
      const bool is_present = node == found_.keys.last || node == found_.values.last;
      const auto may_read = [&](const Node* reader) { return std::ranges::count(inside, reader) != 0; };
      require((is_present || !graph_.is_output(node->output(0))) &&
                  std::ranges::all_of(graph_.readers(node->output(0)), may_read),
              "other nodes need its keys, values or scores");
    }
    found_.nodes.insert(found_.nodes.end(), shared_.begin(), shared_.end());
  }

  Rewriter& graph_;
  /// Of the cache.
  ElementType type_;
  CachedAttention found_;
  std::vector<const Node*> shared_;
};

}  // namespace

std::optional<CachedAttention> match_cached_attention(Rewriter& graph, const Node& weighing) {
  const Node* node = weighing.is("MatMul") ? graph.producer(weighing.input(1)) : nullptr;
  constexpr std::string_view kOnTheWay[] = {"Cast", "Expand", "Identity", "Reshape", "Unsqueeze"};
  for (int step = 0;
       step < kMostSteps && node != nullptr && std::ranges::count(kOnTheWay, node->op->name()) != 0; ++step)
    node = graph.producer(node->input(0));
  if (!is(node, "Concat")) return std::nullopt;
  const Node* cast = graph.producer(node->input(0));
  if (std::ranges::count(graph.inputs(), is(cast, "Cast") ? cast->input(0) : node->input(0)) == 0)
    return std::nullopt;
  return Matcher(graph, weighing, graph.type(node->output(0))).run();
}

}  // namespace sardonyx::passes
