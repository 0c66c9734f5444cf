#include "backends/reference/families.h"

namespace sardonyx::reference {

Family pooling_kernels() { return {}; }

}  // namespace sardonyx::reference
