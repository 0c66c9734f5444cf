// Continues a prompt with a language model's likeliest tokens:
//
//   decode model.onnx 64 504 3575 282 4649 314
//
// The model takes `input_ids`, perhaps `attention_mask` and `position_ids`, and a KV cache under the usual
// names. The session keeps that cache, so each run is given only the new tokens.
#include <sardonyx/sardonyx.h>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <stdexcept>

namespace {

using Tokens = std::vector<std::int64_t>;

std::vector<sardonyx::NamedValue> text_inputs(const sardonyx::Model& model, const Tokens& fresh,
                                              std::int64_t seen) {
  Tokens positions(fresh.size());
  std::iota(positions.begin(), positions.end(), seen);
  const Tokens mask(seen + fresh.size(), 1);
  const auto as_row = [](const Tokens& row) { return sardonyx::Tensor({1, std::ssize(row)}, row); };

  std::vector<sardonyx::NamedValue> inputs{{"input_ids", as_row(fresh)}};
  for (const sardonyx::ValueInfo& input : model.inputs()) {
    if (input.name == "attention_mask") inputs.push_back({input.name, as_row(mask)});
    if (input.name == "position_ids") inputs.push_back({input.name, as_row(positions)});
  }
  return inputs;
}

std::int64_t likeliest_token(const sardonyx::Value& logits) {
  if (logits.shape().size() != 3 || logits.tensor().size() == 0)
    throw std::runtime_error("the first output is not logits");
  const std::span<const float> last = logits.data<float>().last(logits.shape().back());
  return std::ranges::max_element(last) - last.begin();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) throw std::runtime_error("usage: decode MODEL COUNT TOKEN...");
  const auto model = sardonyx::Model::load(argv[1]);
  auto session = model.compile().session({.state = model.state_pairs()});
  Tokens fresh;
  for (int i = 3; i < argc; ++i) fresh.push_back(std::stoll(argv[i]));

  std::int64_t seen = 0;
  for (int left = std::stoi(argv[2]); left > 0; --left) {
    const sardonyx::Outputs outputs = session.run(text_inputs(model, fresh, seen));
    seen += std::ssize(fresh);
    fresh = {likeliest_token(outputs[0])};
    std::cout << fresh.front() << (left > 1 ? ' ' : '\n') << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
