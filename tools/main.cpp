#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "tools/commands.h"
#include "tools/support/console.h"

namespace sardonyx::tools {
namespace {

constexpr int kRefused = static_cast<int>(ExitStatus::Refused);

std::atomic<bool> is_working = true;
std::terminate_handler usual_terminate = nullptr;

// Allocates nothing, and runs no destructor under the feet of other threads.
[[noreturn]] void exit_with(const char* message) {
  std::fputs(message, stderr);
  std::_Exit(kRefused);
}

[[noreturn]] void exit_out_of_memory() { exit_with("error: out of memory\n"); }

// An allocation can fail where nothing can catch it: in a destructor, or in a library's thread.
[[noreturn]] void on_terminate() {
  try {
    if (const std::exception_ptr cause = std::current_exception()) std::rethrow_exception(cause);
  } catch (const std::bad_alloc&) {
    exit_out_of_memory();
  } catch (...) {
    usual_terminate();
  }
  std::abort();
}

// OpenMP's library exits with 1 when it gets no memory or no thread, and that would mean a difference.
void on_early_exit() {
  if (is_working) exit_with("error: out of memory or threads; try fewer with --threads\n");
}

int run_and_report(int argc, const char* const* argv) {
  try {
    return static_cast<int>(run_command_line(argc, argv));
  } catch (const std::bad_alloc&) {
    exit_out_of_memory();
  } catch (const std::exception& error) {
    print_diagnostic("error", error.what());
  }
  return kRefused;
}

}  // namespace
}  // namespace sardonyx::tools

int main(int argc, char** argv) {
  using namespace sardonyx::tools;
  // A write beyond `ulimit -f` then fails as on a full disk, and the draft is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  usual_terminate = std::set_terminate(on_terminate);
  std::atexit(on_early_exit);
  const int status = run_and_report(argc, argv);
  is_working = false;
  return status;
}
