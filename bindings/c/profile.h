#pragma once

#include <chrono>
#include <cstdint>
#include <fstream>
#include <mutex>
#include <string>

#include "sardonyx/session.h"

namespace sardonyx::c_api {

/// Writes the time of each step to a file, in the Trace Event format. Any thread may call it.
class Profile {
 public:
  /// The file's name is the prefix, then the date and time.
  explicit Profile(const std::string& prefix);
  ~Profile() { close(); }

  /// In nanoseconds since 1970.
  std::uint64_t start_time() const;
  /// The step has just ended.
  void record(const Step& step, double milliseconds);
  /// Completes the file, and returns its name. Later calls return an empty one.
  std::string end();

 private:
  bool close();

  std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
  std::string path_;
  std::mutex mutex_;
  std::ofstream file_;
  const char* separator_ = "";
};

}  // namespace sardonyx::c_api
