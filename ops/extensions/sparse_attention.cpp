#include "ops/extensions/families.h"

namespace sardonyx::ops {

Family sparse_attention_extensions() { return {}; }

}  // namespace sardonyx::ops
