#include <exception>
#include <new>

#include "tools/commands.h"
#include "tools/console.h"

int main(int argc, char** argv) {
  using namespace sardonyx::tools;
  try {
    return static_cast<int>(run_command_line(argc, argv));
  } catch (const std::bad_alloc&) {
    print_diagnostic("error", "out of memory");
  } catch (const std::exception& error) {
    print_diagnostic("error", error.what());
  }
  return static_cast<int>(ExitStatus::Refused);
}
