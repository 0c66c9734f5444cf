#include "backends/reference/families.h"

namespace sardonyx::reference {

Family normalization_kernels() { return {}; }

}  // namespace sardonyx::reference
