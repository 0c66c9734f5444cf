#include "backends/reference/families.h"

namespace sardonyx::reference {

Family packing_kernels() { return {}; }

}  // namespace sardonyx::reference
