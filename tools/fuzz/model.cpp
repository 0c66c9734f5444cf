// Loads a model in any of its formats, infers its shapes, and runs it on each backend.
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "sardonyx/inspection.h"
#include "tools/fuzz/harness.h"
#include "tools/sardonyx/inputs/random_input.h"

namespace sardonyx::fuzz {
namespace {

// A valid Loop may never end, so it is a finding only if the run cannot be cancelled.
class Deadline {
 public:
  std::stop_token token() const { return stop_.get_token(); }

 private:
  void wait(const std::stop_token& done) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, done, std::chrono::milliseconds(100), [] { return false; });
    stop_.request_stop();
  }

  std::stop_source stop_;
  std::jthread timer_{[this](const std::stop_token& done) { wait(done); }};
};

std::vector<NamedValue> inputs_for(const Model& model) {
  tools::RandomInputs random({});
  std::vector<NamedValue> values;
  for (const ValueInfo& input : model.inputs()) values.push_back({input.name, random.make(input)});
  return values;
}

}  // namespace

void try_input(std::string_view bytes) {
  attempt([&] {
    const Model model = Model::load(std::as_bytes(std::span(bytes)));
    attempt([&] { inspect(model); });
    const std::vector<NamedValue> inputs = inputs_for(model);
    for (const Backend backend : {Backend::Reference, Backend::Auto}) {
      Session session = model.compile({backend, 1}).session();
      const Deadline deadline;
      attempt([&] { session.run(inputs, {.stop = deadline.token()}); });
    }
  });
}

}  // namespace sardonyx::fuzz
