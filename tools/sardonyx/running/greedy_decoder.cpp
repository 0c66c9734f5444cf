#include "tools/sardonyx/running/greedy_decoder.h"

#include <algorithm>

#include "core/convert.h"
#include "core/error.h"
#include "core/type_set.h"
#include "runtime/model_access.h"
#include "tools/sardonyx/inputs/inputs.h"

namespace sardonyx::tools {
namespace {

constexpr std::string_view kTokens = "input_ids", kMask = "attention_mask", kPositions = "position_ids",
                           kCachePositions = "cache_position", kUsesCache = "use_cache_branch";

bool is_made(std::string_view name) {
  return name == kMask || name == kPositions || name == kCachePositions || name == kUsesCache;
}

Tensor make_input(const ValueInfo& input, int64_t batch, int64_t seen, int64_t fresh) {
  const Shape shape = input.name == kMask        ? Shape{batch, seen + fresh}
                      : input.name == kPositions ? Shape{batch, fresh}
                                                 : Shape{input.name == kUsesCache ? 1 : fresh};
  Ints numbers(element_count(shape), input.name == kMask || seen > 0 ? 1 : 0);
  if (input.name == kPositions || input.name == kCachePositions) {
    for (int64_t i = 0; i < std::ssize(numbers); ++i) numbers[i] = seen + i % fresh;
  }
  return make_tensor<int64_t>(input.type.element, shape, numbers);
}

/// Only for reading inputs: the model with those that the user gives, and the tokens first.
Model with_given_inputs(const Model& model) {
  const std::vector<StatePair> state = model.state_pairs();
  LoadedModel copy = ModelAccess::unwrap(model);
  Graph& graph = copy.graph;
  std::erase_if(graph.inputs, [&](ValueId input) {
    return is_made(graph.name_of(input)) ||
           std::ranges::count(state, graph.name_of(input), &StatePair::input) != 0;
  });
  const auto others = std::ranges::stable_partition(
      graph.inputs, [&](ValueId input) { return graph.name_of(input) == kTokens; });
  if (others.begin() == graph.inputs.begin() || state.empty()) {
    invalid_input(
        "{}: --decode needs an input {:?} and a KV cache, such as \"past_key_values.0.key\" with the output "
        "\"present.0.key\"",
        copy.source, kTokens);
  }
  return ModelAccess::wrap(std::move(copy));
}

// A vocabulary is large enough to count in a token's time. Counting is vectorised, and few blocks hold a new
// best.
int64_t argmax(std::span<const float> scores) {
  constexpr std::size_t kBlock = 128;
  auto best = scores.begin();
  for (std::size_t at = 0; at < scores.size(); at += kBlock) {
    const std::span block = scores.subspan(at, std::min(kBlock, scores.size() - at));
    int higher = 0;
    for (const float score : block) higher += score > *best ? 1 : 0;
    if (higher > 0) best = std::ranges::max_element(block);
  }
  return best - scores.begin();
}

/// For each sequence.
Ints likeliest_tokens(const Value& output, int64_t batch) {
  if (!output.is_tensor() || !kFloats.contains(output.type().element) || output.shape().size() < 2 ||
      output.shape().front() != batch || output.tensor().size() == 0)
    invalid_input("--decode needs logits, with a row for each sequence, as the first output");
  const Tensor& logits = output.tensor();
  const int64_t vocabulary = logits.shape().back();
  Ints tokens(batch);
  for (int64_t i = 0; i < batch; ++i) {
    const int64_t last_row = logits.size() / batch * (i + 1) - vocabulary;
    if (logits.type() == ElementType::Float32) {
      tokens[i] = argmax(logits.data<float>().subspan(last_row, vocabulary));
      continue;
    }
    std::vector<double> row(vocabulary);
    widen<double>(logits, last_row, row);
    tokens[i] = std::ranges::max_element(row) - row.begin();
  }
  return tokens;
}

}  // namespace

GreedyDecoder::GreedyDecoder(const Model& model, const Program& program, const Options& options)
    : made_inputs_(model.inputs()),
      session_(program.session({.max_memory = options.max_memory, .state = model.state_pairs()})),
      given_(gather_inputs(with_given_inputs(model), options, MissingInputs::Randomize)) {
  std::erase_if(made_inputs_, [](const ValueInfo& input) { return !is_made(input.name); });
  const auto tokens = std::ranges::find(given_, kTokens, &NamedValue::name);
  if (tokens == given_.end() || tokens->value.shape().size() != 2 || tokens->value.tensor().size() == 0)
    invalid_input("--decode needs a prompt of [batch, length] with at least one token");
  prompt_ = tokens->value.tensor();
  given_.erase(tokens);
}

int64_t GreedyDecoder::start() {
  session_.reset_state();
  seen_ = 0;
  return run(prompt_);
}

int64_t GreedyDecoder::step() { return run(next_); }

int64_t GreedyDecoder::run(const Tensor& tokens) {
  const int64_t batch = tokens.shape()[0], fresh = tokens.shape()[1];
  std::vector<NamedValue> inputs = given_;
  inputs.push_back({std::string(kTokens), tokens});
  for (const ValueInfo& input : made_inputs_)
    inputs.push_back({input.name, make_input(input, batch, seen_, fresh)});
  const Ints chosen = likeliest_tokens(session_.run(inputs)[0], batch);
  seen_ += fresh;
  next_ = make_tensor<int64_t>(prompt_.type(), {batch, 1}, chosen);
  return chosen.front();
}

}  // namespace sardonyx::tools
