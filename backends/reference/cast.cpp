#include "backends/reference/families.h"

namespace sardonyx::reference {

Family cast_kernels() { return {}; }

}  // namespace sardonyx::reference
