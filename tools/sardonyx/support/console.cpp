#include "tools/sardonyx/support/console.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "core/error.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

std::atomic<bool> progress_is_shown = false;

void write_diagnostic(std::string_view label, std::string_view text) {
  if (progress_is_shown) show_progress("");
  std::fputs(fmt::format("{}: {}\n", label, text).c_str(), stderr);
}

}  // namespace

void print_line(std::string_view text) {
  if (progress_is_shown) show_progress("");
  const bool written = (text.empty() || std::fwrite(text.data(), text.size(), 1, stdout) == 1) &&
                       std::fputc('\n', stdout) != EOF && std::fflush(stdout) == 0;
  if (!written) fail(ErrorKind::Io, "cannot write to standard output: {}", std::strerror(errno));
}

void print_diagnostic(std::string_view label, std::string_view message) {
  write_diagnostic(label, printable(message));
}

void print_error(std::string_view message) { write_diagnostic("error", printable_lines(message)); }

void show_progress(std::string_view text) {
  if (isatty(STDERR_FILENO) == 0) return;
  progress_is_shown = !text.empty();
  constexpr std::string_view kClearLine = "\r\x1b[K";
  std::fputs(fmt::format("{}{:.{}}", kClearLine, printable(text), kLineWidth - 1).c_str(), stderr);
}

std::string progress_bar(double share) {
  constexpr int kWidth = 30;
  return fmt::format("[{:.<{}}]", std::string(static_cast<std::size_t>(kWidth * share), '#'), kWidth);
}

}  // namespace sardonyx::tools
