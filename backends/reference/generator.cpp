#include "backends/reference/families.h"

namespace sardonyx::reference {

Family generator_kernels() { return {}; }

}  // namespace sardonyx::reference
