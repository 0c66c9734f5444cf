#include "bindings/c/profile.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <ctime>

#include "bindings/c/status.h"

namespace sardonyx::c_api {
namespace {

using std::chrono::duration_cast;
using std::chrono::system_clock;

std::string time_stamp(system_clock::time_point time) {
  const std::time_t seconds = system_clock::to_time_t(time);
  std::tm local{};
  localtime_r(&seconds, &local);
  char text[32] = {};
  std::strftime(text, sizeof text, "%Y-%m-%d_%H-%M-%S", &local);
  return fmt::format("{}_{:03}", text,
                     duration_cast<std::chrono::milliseconds>(time.time_since_epoch()).count() % 1000);
}

std::string json_string(const std::vector<std::string>& parts) {
  std::string json = "\"";
  for (const char c : fmt::format("{}", fmt::join(parts, "+"))) {
    const bool is_plain = c != '"' && c != '\\' && static_cast<unsigned char>(c) >= ' ';
    json += is_plain ? std::string(1, c) : fmt::format("\\u{:04x}", static_cast<int>(c));
  }
  return json + '"';
}

}  // namespace

Profile::Profile(const std::string& prefix)
    : path_(fmt::format("{}_{}.json", prefix, time_stamp(start_))), file_(path_) {
  if (!(file_ << "[")) fail(ORT_FAIL, "cannot write {}", path_);
}

std::uint64_t Profile::start_time() const {
  return static_cast<std::uint64_t>(
      duration_cast<std::chrono::nanoseconds>(start_.time_since_epoch()).count());
}

void Profile::record(const Step& step, double milliseconds) {
  const auto duration = static_cast<std::int64_t>(milliseconds * 1000);
  const auto end = duration_cast<std::chrono::microseconds>(system_clock::now() - start_).count();
  const std::scoped_lock lock(mutex_);
  if (!file_.is_open()) return;
  file_ << std::exchange(separator_, ",") << '\n'
        << fmt::format(
               R"({{"cat": "Node", "ph": "X", "pid": {}, "tid": {}, "ts": {}, "dur": {}, "name": {}, )"
               R"("args": {{"op_name": {}, "kernel": {}, "provider": "CPUExecutionProvider"}}}})",
               getpid(), gettid(), end - duration, duration, json_string(step.nodes),
               json_string(step.operators), json_string({step.kernel}));
}

std::string Profile::end() {
  const std::scoped_lock lock(mutex_);
  if (!close()) return {};
  if (!file_) fail(ORT_FAIL, "cannot write {}", path_);
  return path_;
}

bool Profile::close() {
  if (!file_.is_open()) return false;
  file_ << "\n]\n";
  file_.close();
  return true;
}

}  // namespace sardonyx::c_api
