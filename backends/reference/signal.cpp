#include "backends/reference/families.h"

namespace sardonyx::reference {

Family signal_kernels() { return {}; }

}  // namespace sardonyx::reference
