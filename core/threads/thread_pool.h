// One pool of threads serves the process. They only ever help: a caller does whatever none of them has taken,
// so one that cannot start or is not scheduled costs no more than its share.
//
// They block every signal, spin briefly for more work before they sleep, and start anew in a forked child.
#pragma once

#include "core/function_ref.h"

namespace sardonyx {

/// Calls `work(0)`, and offers `work(1)` to `work(helpers)` to threads that are free. Returns when every call
/// that began has ended. The offers that are still open by the end of `work(0)` are withdrawn. `work` must
/// not throw.
void work_with_helpers(int helpers, FunctionRef<void(int)> work);

}  // namespace sardonyx
