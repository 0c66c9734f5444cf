#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <numeric>

#include "tools/sardonyx/commands.h"
#include "tools/sardonyx/debugging/chrome_trace.h"
#include "tools/sardonyx/debugging/profile.h"
#include "tools/sardonyx/inputs/input_stream.h"
#include "tools/sardonyx/inputs/inputs.h"
#include "tools/sardonyx/running/greedy_decoder.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/files.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

using Clock = std::chrono::steady_clock;

// Without `--runs`, the model runs for this long, within these counts.
constexpr double kDefaultMilliseconds = 2000;
constexpr int kFewestRuns = 3;
constexpr int kMostRuns = 1000;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double time_run(Session& session, const std::vector<NamedValue>& inputs) {
  const Clock::time_point start = Clock::now();
  session.run(inputs);
  return milliseconds_since(start);
}

std::vector<double> time_runs(Session& session, const std::vector<NamedValue>& inputs,
                              const Options& options) {
  const Clock::time_point start = Clock::now();
  std::vector<double> times;
  while (std::ssize(times) < options.runs.value_or(kMostRuns)) {
    times.push_back(time_run(session, inputs));
    if (!options.runs && times.size() >= kFewestRuns && milliseconds_since(start) > kDefaultMilliseconds)
      break;
  }
  return times;
}

std::vector<double> time_each(Session& session, std::span<const std::vector<NamedValue>> sets) {
  std::vector<double> times;
  for (const std::vector<NamedValue>& inputs : sets) times.push_back(time_run(session, inputs));
  return times;
}

// `getrusage` would not do: its peak survives `exec`, so it can be that of the script that started us.
std::optional<double> peak_resident_megabytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (double kilobytes = 0; word == "VmHWM:" && status >> kilobytes) return kilobytes / 1024;
  }
  return std::nullopt;
}

struct Measurements {
  Backend backend;
  int threads;
  double load;
  double first_run;
  std::vector<double> sorted_runs;
  std::optional<double> peak_memory;
  /// With `--decode`, for which each run is one token.
  std::optional<double> prompt;
  std::vector<Json> tokens;

  int runs() const { return static_cast<int>(sorted_runs.size()); }
  double median() const { return (sorted_runs[(runs() - 1) / 2] + sorted_runs[runs() / 2]) / 2; }
  double total() const { return std::reduce(sorted_runs.begin(), sorted_runs.end()); }
  double mean() const { return total() / runs(); }
};

void print_text(const Measurements& measured, const std::optional<Profile>& profile) {
  print_line(fmt::format("{} backend, {}", to_string(measured.backend), counted(measured.threads, "thread")));
  print_line(fmt::format("load        {:10.3f} ms", measured.load));
  print_line(fmt::format("first run   {:10.3f} ms", measured.first_run));
  if (measured.prompt) {
    print_line(fmt::format("prompt      {:10.3f} ms", *measured.prompt));
    print_line(
        fmt::format("token       {:10.3f} ms  ({:.1f} a second)", measured.mean(), 1000 / measured.mean()));
  }
  print_line(fmt::format("median      {:10.3f} ms  ({}, from {:.3f} to {:.3f} ms)", measured.median(),
                         counted(measured.runs(), "run"), measured.sorted_runs.front(),
                         measured.sorted_runs.back()));
  print_line(fmt::format("total       {:10.3f} ms", measured.total()));
  if (measured.peak_memory) print_line(fmt::format("peak memory {:10.1f} MiB", *measured.peak_memory));
  if (profile) profile->print();
}

void print_json(const Measurements& measured, const std::optional<Profile>& profile) {
  Json::Members members{{"backend", to_string(measured.backend)},
                        {"threads", measured.threads},
                        {"runs", measured.runs()},
                        {"load_ms", measured.load},
                        {"first_run_ms", measured.first_run},
                        {"median_ms", measured.median()},
                        {"min_ms", measured.sorted_runs.front()},
                        {"max_ms", measured.sorted_runs.back()},
                        {"total_ms", measured.total()},
                        {"peak_rss_mb", measured.peak_memory ? Json(*measured.peak_memory) : Json(nullptr)}};
  if (measured.prompt) {
    members.insert(members.end(), {{"prompt_ms", *measured.prompt},
                                   {"token_ms", measured.mean()},
                                   {"tokens", Json::array(measured.tokens)}});
  }
  if (profile) std::ranges::move(profile->json_members(), std::back_inserter(members));
  print_line(Json::object(members).text());
}

void time_decoding(GreedyDecoder decoder, int count, Measurements& measured) {
  Clock::time_point start = Clock::now();
  decoder.start();
  measured.first_run = milliseconds_since(start);
  decoder.step();

  start = Clock::now();
  std::int64_t token = decoder.start();
  measured.prompt = milliseconds_since(start);
  for (int i = 0; i < count; ++i) {
    measured.tokens.emplace_back(token);
    start = Clock::now();
    token = decoder.step();
    measured.sorted_runs.push_back(milliseconds_since(start));
  }
  std::ranges::sort(measured.sorted_runs);
  measured.peak_memory = peak_resident_megabytes();
}

}  // namespace

ExitStatus bench_command(const Options& options) {
  const Clock::time_point start = Clock::now();
  const Model model = open_model(options);
  const Program program = model.compile(options.compile);
  Session session = program.session({.max_memory = options.max_memory});
  Measurements measured{program.backend(), program.threads(), milliseconds_since(start)};
  if (options.decoded_tokens) {
    time_decoding({model, program, options}, *options.decoded_tokens, measured);
    (options.json ? print_json : print_text)(measured, std::nullopt);
    return ExitStatus::Success;
  }

  const std::vector<std::vector<NamedValue>> sets =
      options.stream ? read_input_stream(model, *options.stream)
                     : std::vector(1, gather_inputs(model, options, MissingInputs::Randomize));
  const std::vector<NamedValue>& inputs = sets.front();
  measured.first_run = time_run(session, inputs);
  for (int i = 0; i < options.warm_up_runs; ++i) session.run(inputs);
  measured.sorted_runs =
      options.stream ? time_each(session, std::span(sets).subspan(1)) : time_runs(session, inputs, options);
  std::ranges::sort(measured.sorted_runs);
  measured.peak_memory = peak_resident_megabytes();

  // In runs of its own, so that the observer's cost is in none of the figures above.
  std::optional<Profile> profile;
  if (options.profile) profile.emplace(model, program, inputs, options.max_memory, measured.runs());
  if (options.trace)
    write_files({{*options.trace, chrome_trace(program, inputs, options.max_memory).text()}});
  (options.json ? print_json : print_text)(measured, profile);
  return ExitStatus::Success;
}

}  // namespace sardonyx::tools
