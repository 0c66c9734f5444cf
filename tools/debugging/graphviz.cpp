#include "tools/debugging/graphviz.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>

#include "core/error.h"

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): only some systems declare it.

namespace sardonyx::tools {
namespace {

constexpr std::chrono::milliseconds kPause{10};

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// Has no name, so nothing is left behind. Unlike a second pipe, it cannot make two processes wait for each
// other.
File scratch_file(const std::string& content) {
  File file(std::tmpfile(), std::fclose);
  if (!file || std::fputs(content.c_str(), file.get()) == EOF || std::fflush(file.get()) != 0 ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    fail(ErrorKind::Io, "cannot write a temporary file: {}", std::strerror(errno));
  }
  return file;
}

// For the picture, since `dot` does not notice when a full disk cuts off the end of a file.
class Pipe {
 public:
  Pipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0)
      fail(ErrorKind::Io, "cannot open a pipe: {}", std::strerror(errno));
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    for (const int end : ends_) {
      if (end >= 0) close(end);
    }
  }

  int write_end() const { return ends_[1]; }

  // Gives up this process's write end, and reads until the others have too.
  std::string drain(const Watchdog& watchdog) {
    close(std::exchange(ends_[1], -1));
    std::string text;
    std::array<char, 1 << 16> block{};
    while (true) {
      watchdog.throw_if_stopped();
      pollfd readable{.fd = ends_[0], .events = POLLIN};
      if (poll(&readable, 1, static_cast<int>(kPause.count())) <= 0) continue;
      const ssize_t count = read(ends_[0], block.data(), block.size());
      if (count < 0) fail(ErrorKind::Io, "cannot read from Graphviz's `dot`: {}", std::strerror(errno));
      if (count == 0) return text;
      text.append(block.data(), count);
    }
  }

 private:
  std::array<int, 2> ends_{};
};

pid_t start_dot(int input, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  std::string program = "dot";
  std::string format = "-Tsvg";
  const std::array<char*, 3> arguments{program.data(), format.data(), nullptr};
  pid_t child = 0;
  int error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  if (error == 0) error = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (error == 0) error = posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) {
    fail(ErrorKind::Io, "SVG needs Graphviz's `dot` on the PATH; install it, or ask for a .dot file");
  }
  if (error != 0) fail(ErrorKind::Io, "cannot start Graphviz's `dot`: {}", std::strerror(error));
  return child;
}

// Empty unless the child ends well.
std::string output_of(pid_t child, Pipe& output, const Watchdog& watchdog) {
  try {
    std::string text = output.drain(watchdog);
    while (true) {
      int status = 0;
      if (const pid_t ended = waitpid(child, &status, WNOHANG); ended != 0)
        return ended == child && status == 0 ? std::move(text) : std::string();
      watchdog.throw_if_stopped();
      std::this_thread::sleep_for(kPause);
    }
  } catch (...) {
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    throw;
  }
}

}  // namespace

std::string render_as_svg(const std::string& dot, const Watchdog& watchdog) {
  const File input = scratch_file(dot);
  Pipe output;
  std::string svg = output_of(start_dot(fileno(input.get()), output.write_end()), output, watchdog);
  if (svg.empty())
    fail(ErrorKind::Io, "Graphviz's `dot` could not draw the graph; a .dot file does not need it");
  return svg;
}

}  // namespace sardonyx::tools
