#include "backends/reference/families.h"

namespace sardonyx::reference {

Family matmul_kernels() { return {}; }

}  // namespace sardonyx::reference
