#include "backends/reference/families.h"

namespace sardonyx::reference {

Family ml_linear_kernels() { return {}; }

}  // namespace sardonyx::reference
