#include "tools/sardonyx/debugging/chrome_trace.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "tools/sardonyx/debugging/step_log.h"

namespace sardonyx::tools {
namespace {

using Clock = std::chrono::steady_clock;

/// Times are microseconds from the start of the run.
struct Slice {
  Step step;
  double start;
  double end;
};

// A step is reported a moment after it ends, so its start is reckoned a little late. A viewer drops a Loop
// that seems to begin in the middle of its body's first step.
void add_enclosing(std::vector<Slice>& slices, Slice slice) {
  for (auto earlier = slices.rbegin(); earlier != slices.rend() && earlier->end > slice.start; ++earlier)
    slice.start = std::min(slice.start, earlier->start);
  slices.push_back(std::move(slice));
}

Json to_event(const Slice& slice) {
  return Json::object({{"name", fmt::format("{}", fmt::join(title_words(slice.step), " "))},
                       {"cat", slice.step.backend},
                       {"ph", "X"},
                       {"ts", slice.start},
                       {"dur", slice.end - slice.start},
                       {"pid", 1},
                       {"tid", 1},
                       {"args", Json::object(json_members(slice.step))}});
}

}  // namespace

Json chrome_trace(const Program& program, const std::vector<NamedValue>& inputs, std::size_t max_memory) {
  std::vector<Slice> slices;
  Clock::time_point origin = Clock::now();
  const auto record = [&](const Step& step, double milliseconds) {
    const double end = std::chrono::duration<double, std::micro>(Clock::now() - origin).count();
    add_enclosing(slices, {step, end - 1000 * milliseconds, end});
  };
  Session session = program.session({max_memory, record});
  session.run(inputs);
  slices.clear();
  origin = Clock::now();
  session.run(inputs);

  std::vector<Json> events;
  events.reserve(slices.size());
  for (const Slice& slice : slices) events.push_back(to_event(slice));
  return Json::object({{"traceEvents", Json::array(events)}, {"displayTimeUnit", "ms"}});
}

}  // namespace sardonyx::tools
