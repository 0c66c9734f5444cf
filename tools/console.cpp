#include "tools/console.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "core/error.h"
#include "tools/text.h"

namespace sardonyx::tools {

void print_line(std::string_view text) {
  const bool written = (text.empty() || std::fwrite(text.data(), text.size(), 1, stdout) == 1) &&
                       std::fputc('\n', stdout) != EOF && std::fflush(stdout) == 0;
  if (!written) fail(ErrorKind::Io, "cannot write to standard output: {}", std::strerror(errno));
}

void print_diagnostic(std::string_view label, std::string_view message) {
  std::fputs(fmt::format("{}: {}\n", label, printable_lines(message)).c_str(), stderr);
}

void show_progress(std::string_view text) {
  if (isatty(STDERR_FILENO) == 0) return;
  constexpr std::string_view kClearLine = "\r\x1b[K";
  std::fputs(fmt::format("{}{:.{}}", kClearLine, printable(text), kLineWidth - 1).c_str(), stderr);
}

}  // namespace sardonyx::tools
