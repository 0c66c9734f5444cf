#include "backends/reference/families.h"

namespace sardonyx::reference {

Family training_kernels() { return {}; }

}  // namespace sardonyx::reference
