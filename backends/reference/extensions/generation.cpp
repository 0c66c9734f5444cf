#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family generation_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
