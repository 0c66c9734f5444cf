#include "backends/reference/families.h"

namespace sardonyx::reference {

Family attention_kernels() { return {}; }

}  // namespace sardonyx::reference
