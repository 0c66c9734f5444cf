#include "backends/reference/families.h"

namespace sardonyx::reference {

Family image_kernels() { return {}; }

}  // namespace sardonyx::reference
