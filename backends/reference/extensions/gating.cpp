#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family gating_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
