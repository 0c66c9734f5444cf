#include "backends/reference/families.h"

namespace sardonyx::reference {

Family padding_kernels() { return {}; }

}  // namespace sardonyx::reference
