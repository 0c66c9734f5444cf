#include "backends/reference/families.h"

namespace sardonyx::reference {

Family selection_kernels() { return {}; }

}  // namespace sardonyx::reference
