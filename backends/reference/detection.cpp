#include "backends/reference/families.h"

namespace sardonyx::reference {

Family detection_kernels() { return {}; }

}  // namespace sardonyx::reference
