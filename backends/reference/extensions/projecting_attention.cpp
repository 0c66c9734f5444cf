#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family projecting_attention_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
