#include "tools/graphviz.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "core/error.h"

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): only some systems declare it.

namespace sardonyx::tools {
namespace {

// Has no name, so nothing is left behind. Unlike pipes, files cannot make two processes wait for each other.
class ScratchFile {
 public:
  explicit ScratchFile(const std::string& content) : file_(std::tmpfile(), std::fclose) {
    if (!file_ || std::fputs(content.c_str(), file_.get()) == EOF ||
        std::fseek(file_.get(), 0, SEEK_SET) != 0) {
      fail(ErrorKind::Io, "cannot write a temporary file: {}", std::strerror(errno));
    }
  }

  int descriptor() const { return fileno(file_.get()); }

  std::string content() const {
    std::string text;
    std::array<char, 1 << 16> block{};
    while (true) {
      const ssize_t count = pread(descriptor(), block.data(), block.size(), std::ssize(text));
      if (count < 0) fail(ErrorKind::Io, "cannot read a temporary file: {}", std::strerror(errno));
      if (count == 0) return text;
      text.append(block.data(), count);
    }
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

pid_t start_dot(const ScratchFile& input, const ScratchFile& output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  std::string program = "dot";
  std::string format = "-Tsvg";
  const std::array<char*, 3> arguments{program.data(), format.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) {
    fail(ErrorKind::Io, "SVG needs Graphviz's `dot` on the PATH; install it, or ask for a .dot file");
  }
  if (error != 0) fail(ErrorKind::Io, "cannot start Graphviz's `dot`: {}", std::strerror(error));
  return child;
}

bool ends_well(pid_t child, const Watchdog& watchdog) {
  constexpr std::chrono::milliseconds kPause{10};
  while (true) {
    try {
      watchdog.throw_if_stopped();
    } catch (const Error&) {
      kill(child, SIGKILL);
      waitpid(child, nullptr, 0);
      throw;
    }
    int status = 0;
    if (const pid_t ended = waitpid(child, &status, WNOHANG); ended != 0)
      return ended == child && status == 0;
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace

std::string render_as_svg(const std::string& dot, const Watchdog& watchdog) {
  const ScratchFile input(dot);
  const ScratchFile output("");
  std::string svg = ends_well(start_dot(input, output), watchdog) ? output.content() : "";
  if (svg.empty())
    fail(ErrorKind::Io, "Graphviz's `dot` could not draw the graph; a .dot file does not need it");
  return svg;
}

}  // namespace sardonyx::tools
