#include "backends/reference/families.h"

namespace sardonyx::reference {

Family logic_kernels() { return {}; }

}  // namespace sardonyx::reference
