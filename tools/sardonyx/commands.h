// Each command is one function here, in a file of its name, and one row of the table in command_line.cpp.
#pragma once

#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/options.h"

namespace sardonyx::tools {

/// A command returns one of the first two. It refuses by throwing.
ExitStatus run_command(const Options& options);
ExitStatus inspect_command(const Options& options);
ExitStatus explain_command(const Options& options);
ExitStatus compare_command(const Options& options);
ExitStatus bench_command(const Options& options);
ExitStatus conformance_command(const Options& options);
ExitStatus operators_command(const Options& options);

/// Parses the arguments and runs the command that they name.
ExitStatus run_command_line(int argc, const char* const* argv);

}  // namespace sardonyx::tools
