#include "backends/reference/families.h"

namespace sardonyx::reference {

Family optional_kernels() { return {}; }

}  // namespace sardonyx::reference
