#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family nchwc_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
