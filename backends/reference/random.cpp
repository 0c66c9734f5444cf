#include "backends/reference/families.h"

namespace sardonyx::reference {

Family random_kernels() { return {}; }

}  // namespace sardonyx::reference
