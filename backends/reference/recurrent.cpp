#include "backends/reference/families.h"

namespace sardonyx::reference {

Family recurrent_kernels() { return {}; }

}  // namespace sardonyx::reference
