// CSV and its relatives, as spreadsheets save them. This is two rows of two numbers:
//
//   Measurements in March;
//   width;height
//   1,5;2
//   ;
//   -0,25;1E+03
#pragma once

#include <string_view>

#include "sardonyx/value.h"
#include "tools/support/input_options.h"

namespace sardonyx::tools {

/// Works out the separator, the decimal mark and where the data starts. Where the file can be read in two
/// ways, throws with the line and the option that settles it. `text` is as `decode_text` leaves it.
Tensor read_table(std::string_view text, const ValueInfo& input, TableOptions options);

}  // namespace sardonyx::tools
