#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family experts_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
