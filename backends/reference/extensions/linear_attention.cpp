#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family linear_attention_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
