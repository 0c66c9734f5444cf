#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <optional>
#include <stop_token>
#include <utility>

#include "bindings/python/native/bindings.h"
#include "bindings/python/native/gil.h"
#include "bindings/python/native/interruption.h"
#include "bindings/python/native/stateful_session.h"
#include "bindings/python/native/values.h"
#include "bindings/session_pool.h"
#include "sardonyx/error.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace sardonyx::python {
namespace {

struct TimedStep {
  Step step;
  std::chrono::steady_clock::time_point end;
  double milliseconds;
};

// Of this thread's last traced run. The observer is called on the thread that runs, without the GIL.
thread_local std::vector<TimedStep> trace;

void record(const Step& step, double milliseconds) {
  trace.push_back({step, std::chrono::steady_clock::now(), milliseconds});
}

nb::list texts_of(const std::vector<std::string>& strings) {
  nb::list texts;
  for (const std::string& string : strings) texts.append(to_text(string));
  return texts;
}

nb::list take_trace() {
  nb::list steps;
  for (const auto& [step, end, milliseconds] : std::exchange(trace, {})) {
    const double start = std::chrono::duration<double>(end.time_since_epoch()).count() - milliseconds / 1000;
    steps.append(nb::make_tuple(step.backend, step.kernel, texts_of(step.nodes), texts_of(step.operators),
                                to_text(step.note), start, milliseconds));
  }
  return steps;
}

std::string name_of(nb::handle key) {
  if (!nb::isinstance<nb::str>(key)) throw nb::type_error("the names of inputs and outputs must be strings");
  Py_ssize_t size = 0;
  const char* const utf8 = PyUnicode_AsUTF8AndSize(key.ptr(), &size);
  if (utf8 == nullptr) throw nb::python_error();
  return {utf8, static_cast<std::size_t>(size)};
}

void run_signal_handlers() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

// Runs without the GIL, until it ends, `terminate` is requested or a handler of SIGINT raises.
template <class Sessions>
Outputs run_stoppably(Sessions& sessions, const std::vector<NamedValue>& inputs, RunOptions& options,
                      const std::stop_token& terminate) {
  // If the handler does not raise, the run starts again, which is wrong once it has written to a buffer.
  if (!is_main_thread() || (!options.buffers.empty() && !interrupt_always_raises())) {
    options.stop = terminate;
    const ReleasedGil released;
    return sessions.run(inputs, options);
  }
  while (true) {
    run_signal_handlers();
    std::stop_source stop;
    options.stop = stop.get_token();
    try {
      const std::stop_callback forward(terminate, [&] { stop.request_stop(); });
      const StopOnInterrupt interruptible(stop);
      const ReleasedGil released;
      return sessions.run(inputs, options);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Cancelled || terminate.stop_requested()) throw;
    }
  }
}

template <class Sessions>
nb::list run(Sessions& sessions, std::vector<std::string> names, const nb::dict& feed,
             const std::stop_source* terminate, const std::optional<nb::dict>& buffers) {
  Borrowed borrowed;
  borrowed.reserve(feed.size());
  std::vector<NamedValue> inputs;
  inputs.reserve(feed.size());
  for (const auto [key, object] : feed) {
    std::string name = name_of(key);
    Value value = to_value(name, object, borrowed);
    inputs.push_back({std::move(name), std::move(value)});
  }
  RunOptions options;
  options.outputs = std::move(names);
  if (buffers) {
    for (const auto [key, array] : *buffers)
      options.buffers.push_back(to_buffer(name_of(key), array, borrowed));
  }

  trace.clear();
  const std::stop_token token = terminate != nullptr ? terminate->get_token() : std::stop_token();
  return to_python(run_stoppably(sessions, inputs, options, token));
}

SessionOptions session_options(std::size_t max_memory, bool traced) {
  SessionOptions options{.max_memory = max_memory};
  if (traced) options.observer = record;
  return options;
}

template <class Sessions>
nb::class_<Sessions> bind_sessions(nb::module_& module, const char* name) {
  return nb::class_<Sessions>(module, name)
      .def("run", run<Sessions>, "names"_a, "feed"_a, "terminate"_a.none(), "buffers"_a.none())
      .def("release_memory", &Sessions::release_memory);
}

void bind_stateful_session(nb::module_& module) {
  bind_sessions<StatefulSession>(module, "StatefulSession")
      .def("__init__",
           [](StatefulSession* self, const Program& program, std::size_t max_memory, bool traced,
              std::vector<StatePair> state) {
             SessionOptions options = session_options(max_memory, traced);
             options.state = std::move(state);
             new (self) StatefulSession(program, std::move(options));
           })
      .def("state",
           [](StatefulSession& session, const std::string& name) -> nb::object {
             Value value = session.exclusive()->state(name);
             return to_python(Outputs({{name, std::move(value)}}))[0];
           })
      .def(
          "set_state",
          [](StatefulSession& session, const std::string& name, nb::handle object) {
            Borrowed borrowed;
            const Value value = to_value(name, object, borrowed);
            session.exclusive()->set_state(name, value);
          },
          "name"_a, "value"_a.none())
      .def("shorten_state",
           [](StatefulSession& session, std::int64_t length) { session.exclusive()->shorten_state(length); })
      .def("reset_state", [](StatefulSession& session) { session.exclusive()->reset_state(); });
}

}  // namespace

void bind_runner(nb::module_& module) {
  nb::class_<std::stop_source>(module, "StopSource")
      .def(nb::init<>())
      .def("request_stop", [](std::stop_source& source) { source.request_stop(); })
      .def("stop_requested", [](const std::stop_source& source) { return source.stop_requested(); });

  using bindings::SessionPool;
  bind_sessions<SessionPool>(module, "SessionPool")
      .def("__init__", [](SessionPool* self, const Program& program, std::size_t max_memory, bool traced) {
        new (self) SessionPool(program, session_options(max_memory, traced));
      });
  bind_stateful_session(module);
  module.def("take_trace", take_trace);
}

}  // namespace sardonyx::python
