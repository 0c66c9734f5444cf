#include "backends/reference/families.h"

namespace sardonyx::reference {

Family text_kernels() { return {}; }

}  // namespace sardonyx::reference
