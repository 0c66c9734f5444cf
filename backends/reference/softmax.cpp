#include "backends/reference/families.h"

namespace sardonyx::reference {

Family softmax_kernels() { return {}; }

}  // namespace sardonyx::reference
