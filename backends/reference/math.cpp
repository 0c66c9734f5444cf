#include "backends/reference/families.h"

namespace sardonyx::reference {

Family math_kernels() { return {}; }

}  // namespace sardonyx::reference
