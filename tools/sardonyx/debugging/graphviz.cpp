#include "tools/sardonyx/debugging/graphviz.h"

#include <reproc++/reproc.hpp>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "core/error.h"

namespace sardonyx::tools {
namespace {

// How long to wait for `dot` before asking the watchdog again.
constexpr reproc::milliseconds kPause{10};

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

// The process is killed if it still runs when the result is destroyed.
reproc::process start_dot(std::FILE* input) {
  reproc::options options;
  options.redirect.in.file = input;
  // Not a file, since `dot` does not notice when a full disk cuts off the end of one.
  options.redirect.out.type = reproc::redirect::pipe;
  options.redirect.err.type = reproc::redirect::parent;
  options.stop.first = {reproc::stop::kill, reproc::infinite};
  reproc::process dot;
  const std::error_code error = dot.start(std::array<std::string, 2>{"dot", "-Tsvg"}, options);
  if (error == std::errc::no_such_file_or_directory)
    fail(ErrorKind::Io, "SVG needs Graphviz's `dot` on the PATH; install it, or ask for a .dot file");
  if (error) fail(ErrorKind::Io, "cannot start Graphviz's `dot`: {}", error.message());
  return dot;
}

std::string output_of(reproc::process& dot, const Watchdog& watchdog) {
  std::string text;
  std::array<std::uint8_t, 1 << 16> block{};
  while (true) {
    watchdog.throw_if_stopped();
    auto [events, error] = dot.poll(reproc::event::out, kPause);
    std::size_t count = 0;
    if (!error && events != 0)
      std::tie(count, error) = dot.read(reproc::stream::out, block.data(), block.size());
    if (error == std::errc::broken_pipe) return text;
    if (error == std::errc::interrupted) continue;
    if (error) fail(ErrorKind::Io, "cannot read from Graphviz's `dot`: {}", error.message());
    text.append(block.begin(), block.begin() + count);
  }
}

bool ends_well(reproc::process& dot, const Watchdog& watchdog) {
  while (true) {
    watchdog.throw_if_stopped();
    const auto [status, error] = dot.wait(kPause);
    if (error != std::errc::timed_out && error != std::errc::interrupted) return !error && status == 0;
  }
}

}  // namespace

std::string render_as_svg(const std::string& dot, const Watchdog& watchdog) {
  const File input = scratch_file(dot);
  reproc::process process = start_dot(input.get());
  std::string svg = output_of(process, watchdog);
  if (!ends_well(process, watchdog) || svg.empty())
    fail(ErrorKind::Io, "Graphviz's `dot` could not draw the graph; a .dot file does not need it");
  return svg;
}

}  // namespace sardonyx::tools
