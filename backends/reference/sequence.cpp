#include "backends/reference/families.h"

namespace sardonyx::reference {

Family sequence_kernels() { return {}; }

}  // namespace sardonyx::reference
