#include "backends/reference/families.h"

namespace sardonyx::reference {

Family control_flow_kernels() { return {}; }

}  // namespace sardonyx::reference
