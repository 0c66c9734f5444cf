#include "backends/reference/families.h"

namespace sardonyx::reference {

Family slicing_kernels() { return {}; }

}  // namespace sardonyx::reference
