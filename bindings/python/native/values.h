// Values between Python and C++. A tensor is a NumPy array, a sequence a list and an empty optional None.
// A map comes in as a pair of arrays, its keys and its values, and goes out as a dict.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

#include "sardonyx/session.h"

namespace sardonyx::python {

void import_numpy();

/// The arrays whose memory some values use. They must outlive those values, and be freed with the GIL held.
using Borrowed = std::vector<nanobind::object>;

/// Copies only strings, integers narrower than a byte, and arrays that are not dense, aligned and native.
Value to_value(const std::string& name, nanobind::handle object, Borrowed& borrowed);
OutputBuffer to_buffer(const std::string& name, nanobind::handle object, Borrowed& borrowed);

/// The arrays take over the outputs' memory. Where two outputs share it, one gets a copy.
nanobind::list to_python(const Outputs& outputs);

/// For names and messages: bytes that are not UTF-8 are replaced.
nanobind::str to_text(const std::string& text);

}  // namespace sardonyx::python
