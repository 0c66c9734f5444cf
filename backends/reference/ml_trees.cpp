#include "backends/reference/families.h"

namespace sardonyx::reference {

Family ml_trees_kernels() { return {}; }

}  // namespace sardonyx::reference
