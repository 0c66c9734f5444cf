#include "backends/reference/families.h"

namespace sardonyx::reference {

Family einsum_kernels() { return {}; }

}  // namespace sardonyx::reference
