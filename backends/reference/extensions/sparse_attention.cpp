#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family sparse_attention_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
