#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family qlinear_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
