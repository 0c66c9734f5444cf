#pragma once

#include <memory>
#include <string_view>

#include "sardonyx/session.h"

namespace sardonyx {

class CompiledModel;

enum class Backend {
  /// oneDNN where it was built, else the reference backend.
  Auto,
  /// Portable and exact: accumulates in double, and gives the same bits for any number of threads.
  Reference,
  /// Fast on x86-64. What it has no kernel for runs on the reference backend.
  OneDnn,
};

/// "auto", "reference" or "onednn".
SARDONYX_API std::string_view to_string(Backend backend);
/// Whether this build of the library has the backend.
SARDONYX_API bool is_available(Backend backend);

enum class Precision {
  /// No operand is rounded further than the model says.
  Full,
  /// On the fast backend, and where the CPU gains by it, products may round their operands to bfloat16 and
  /// flush
  /// denormals, and MatMulNBits may quantise its input as far as its `accuracy_level` allows.
  Fast,
};

struct CompileOptions {
  Backend backend = Backend::Auto;
  /// Threads that one run uses. 0 means one for each physical core that the affinity and the container's
  /// quota allow.
  int threads = 0;
  Precision precision = Precision::Full;
};

/// A model made ready to run. Immutable, cheap to copy, and safe to share between threads.
class SARDONYX_API Program {
 public:
  Session session(SessionOptions options = {}) const;

  /// Never `Backend::Auto`.
  Backend backend() const;
  int threads() const;

 private:
  friend class Model;
  explicit Program(std::shared_ptr<const CompiledModel> compiled) : compiled_(std::move(compiled)) {}

  std::shared_ptr<const CompiledModel> compiled_;
};

}  // namespace sardonyx
