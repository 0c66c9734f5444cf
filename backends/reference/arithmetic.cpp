#include "backends/reference/families.h"

namespace sardonyx::reference {

Family arithmetic_kernels() { return {}; }

}  // namespace sardonyx::reference
