#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sardonyx/value.h"

namespace sardonyx {

class CompiledModel;

struct NamedValue {
  std::string name;
  Value value;
};

/// A run's results in the graph's order. They own their memory and outlive the session.
class Outputs {
 public:
  explicit Outputs(std::vector<NamedValue> values) : values_(std::move(values)) {}

  const Value& operator[](std::string_view name) const&;
  const Value& operator[](std::size_t index) const&;
  // A temporary hands out a copy, from which no span can be taken.
  Value operator[](std::string_view name) const&& { return (*this)[name]; }
  Value operator[](std::size_t index) const&& { return (*this)[index]; }

  std::size_t size() const { return values_.size(); }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

 private:
  std::vector<NamedValue> values_;
};

/// One call of a kernel, which computes one node or several fused ones.
struct Step {
  /// "reference" or "onednn".
  std::string backend;
  std::string kernel;
  /// Empty for a step that only changes a tensor's memory layout.
  std::vector<std::string> nodes;
  /// The operator of each of `nodes`.
  std::vector<std::string> operators;
  /// Why the step is on the reference backend, or why its chain of fused nodes ends where it does.
  std::string note;
};

struct SessionOptions {
  /// The most bytes of tensors that a run may hold, weights aside. 0 means the machine's memory.
  std::size_t max_memory = 0;
  /// Called after each step, on the thread that called `run`, with the time that the step took.
  std::function<void(const Step&, double milliseconds)> observer;
};

/// The working memory for running a program. Use one on each thread.
class Session {
 public:
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  Outputs run(const std::vector<NamedValue>& inputs);

  /// Makes the run in progress throw `ErrorKind::Cancelled` before its next step. Any thread may call this.
  void cancel();

 private:
  friend class Program;
  struct State;
  Session(std::shared_ptr<const CompiledModel> compiled, SessionOptions options);

  std::unique_ptr<State> state_;
};

}  // namespace sardonyx
