#include "backends/reference/families.h"

namespace sardonyx::reference {

Family reshape_kernels() { return {}; }

}  // namespace sardonyx::reference
