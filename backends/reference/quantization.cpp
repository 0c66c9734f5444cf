#include "backends/reference/families.h"

namespace sardonyx::reference {

Family quantization_kernels() { return {}; }

}  // namespace sardonyx::reference
