#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family experimental_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
