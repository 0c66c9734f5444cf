#include "ops/extensions/families.h"

namespace sardonyx::ops {

Family ngram_hashing_extensions() { return {}; }

}  // namespace sardonyx::ops
