#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family fused_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
