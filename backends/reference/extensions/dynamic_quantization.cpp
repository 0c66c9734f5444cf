#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family dynamic_quantization_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
