#include "backends/reference/families.h"

namespace sardonyx::reference {

Family resize_kernels() { return {}; }

}  // namespace sardonyx::reference
