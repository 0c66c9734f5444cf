#include "backends/reference/families.h"

namespace sardonyx::reference {

Family rearrange_kernels() { return {}; }

}  // namespace sardonyx::reference
