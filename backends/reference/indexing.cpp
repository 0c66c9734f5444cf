#include "backends/reference/families.h"

namespace sardonyx::reference {

Family indexing_kernels() { return {}; }

}  // namespace sardonyx::reference
