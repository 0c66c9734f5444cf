#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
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

/// A run's results, in the graph's order or that of `RunOptions::outputs`. They outlive the session, and own
/// their memory unless an `OutputBuffer` holds it.
class SARDONYX_API Outputs {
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

/// An output that feeds an input on the next run, as a KV cache or a recurrent state does.
struct StatePair {
  std::string output;
  std::string input;
  /// An output without elements leaves the state as it is. So a merged decoder keeps its encoder's keys and
  /// values.
  bool keeps_if_empty = false;
};

struct SessionOptions {
  /// The most bytes of tensors that a run may hold, weights aside. 0 means all that the machine, the
  /// container and `ulimit` allow.
  std::size_t max_memory = 0;
  /// Called after each step, on the thread that called `run`, with the time that the step took.
  std::function<void(const Step&, double milliseconds)> observer;
  /// The session holds these between runs, which are not given the inputs and return the outputs only on
  /// request. Each starts as its initializer, or else as zeros, with a length of 0 if it grows.
  std::vector<StatePair> state;
};

/// The caller's memory for an output tensor, which takes the start of it. It must overlap no other buffer,
/// and no input but the past of which it is the present, whose start it must then share. After a failed run
/// its content is unspecified.
struct OutputBuffer {
  template <Element T, std::size_t Extent>
  OutputBuffer(std::string output, std::span<T, Extent> elements)
      : OutputBuffer(std::move(output), element_type_of<T>, std::as_writable_bytes(elements)) {}
  /// For the types that C++ lacks, such as float16.
  OutputBuffer(std::string output, ElementType element, std::span<std::byte> memory)
      : name(std::move(output)), type(element), bytes(memory) {}

  std::string name;
  ElementType type;
  std::span<std::byte> bytes;
};

struct RunOptions {
  /// The outputs that are not listed get memory of their own.
  std::vector<OutputBuffer> buffers;
  /// A request, from any thread and at any time, makes the run throw `ErrorKind::Cancelled`, also from
  /// inside a long step.
  std::stop_token stop;
  /// The outputs that this run wants, in the order in which it returns them. Nodes that only others need do
  /// not run. Empty for all.
  std::vector<std::string> outputs;
};

/// The working memory for running a program. Use one on each thread.
class SARDONYX_API Session {
 public:
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// After an exception the session is ready for the next run, and its state is as it was.
  Outputs run(const std::vector<NamedValue>& inputs, const RunOptions& options = {});

  /// A copy of what the next run would get as that input. Empty until a run or `set_state` has made it.
  Value state(std::string_view input) const;
  /// Copies `value`.
  void set_state(std::string_view input, const Value& value);
  /// Keeps the first `length` tokens. Throws, and changes nothing, if a state is shorter or has no length.
  void shorten_state(std::int64_t length);
  /// Back to before the first run.
  void reset_state();

  /// The bytes that the session keeps between runs: working memory, and its state.
  std::size_t held_bytes() const;
  /// Frees the working memory and the plans for the shapes seen so far. The next run makes what it needs
  /// again.
  void release_memory();

 private:
  friend class Program;
  struct Parts;
  Session(std::shared_ptr<const CompiledModel> compiled, SessionOptions options);

  std::unique_ptr<Parts> parts_;
};

}  // namespace sardonyx
