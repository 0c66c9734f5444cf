#pragma once

#include <cstdint>
#include <vector>

#include "sardonyx/model.h"
#include "tools/sardonyx/support/options.h"

namespace sardonyx::tools {

/// Feeds a language model its own likeliest tokens, with the KV cache as the session's state.
class GreedyDecoder {
 public:
  /// Reads the prompt, and any input that it cannot make itself, from the command's arguments.
  GreedyDecoder(const Model& model, const Program& program, const Options& options);

  /// Starts again with the prompt. Returns the next token of the first sequence, as `step` does.
  std::int64_t start();
  std::int64_t step();

 private:
  std::int64_t run(const Tensor& tokens);

  std::vector<ValueInfo> made_inputs_;
  Session session_;
  std::vector<NamedValue> given_;
  Tensor prompt_;
  Tensor next_;
  std::int64_t seen_ = 0;
};

}  // namespace sardonyx::tools
