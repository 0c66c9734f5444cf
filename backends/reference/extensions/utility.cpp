#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family utility_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
