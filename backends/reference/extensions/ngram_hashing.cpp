#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {

Family ngram_hashing_extension_kernels() { return {}; }

}  // namespace sardonyx::reference
