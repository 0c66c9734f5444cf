#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family pipeline_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
