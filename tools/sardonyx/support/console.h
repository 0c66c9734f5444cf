// Results go to standard output, and everything else to standard error.
#pragma once

#include <string>
#include <string_view>

namespace sardonyx::tools {

enum class ExitStatus { Success = 0, FoundDifference = 1, Refused = 2 };

/// Writes `text` as it is, and a line break. Throws when standard output cannot be written.
void print_line(std::string_view text = {});

/// Writes "label: message" to standard error, with the message made printable.
void print_diagnostic(std::string_view label, std::string_view message);
/// The same for an `Error`'s message, whose line breaks are its own.
void print_error(std::string_view message);

/// Replaces the line of progress, if standard error is a terminal. Empty text removes it.
void show_progress(std::string_view text);
/// "[####......]", for a share from 0 to 1.
std::string progress_bar(double share);

}  // namespace sardonyx::tools
