#include "backends/reference/families.h"

namespace sardonyx::reference {

Family sampling_kernels() { return {}; }

}  // namespace sardonyx::reference
