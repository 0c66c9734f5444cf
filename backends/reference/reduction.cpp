#include "backends/reference/families.h"

namespace sardonyx::reference {

Family reduction_kernels() { return {}; }

}  // namespace sardonyx::reference
