#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "tools/sardonyx/commands.h"
#include "tools/sardonyx/support/console.h"

namespace sardonyx::tools {
namespace {

constexpr int kRefused = static_cast<int>(ExitStatus::Refused);

std::terminate_handler usual_terminate = nullptr;

// Allocates nothing, and runs no destructor under the feet of other threads.
[[noreturn]] void exit_out_of_memory() {
  std::fputs("error: out of memory\n", stderr);
  std::_Exit(kRefused);
}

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

int run_and_report(int argc, const char* const* argv) {
  try {
    return static_cast<int>(run_command_line(argc, argv));
  } catch (const std::bad_alloc&) {
    exit_out_of_memory();
  } catch (const std::exception& error) {
    print_error(error.what());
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
  return run_and_report(argc, argv);
}
