#include "backends/reference/families.h"

namespace sardonyx::reference {

Family activation_kernels() { return {}; }

}  // namespace sardonyx::reference
