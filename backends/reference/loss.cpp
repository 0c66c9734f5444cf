#include "backends/reference/families.h"

namespace sardonyx::reference {

Family loss_kernels() { return {}; }

}  // namespace sardonyx::reference
