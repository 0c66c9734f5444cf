#include "ops/extensions/families.h"

namespace sardonyx::ops {

Family linear_attention_extensions() { return {}; }

}  // namespace sardonyx::ops
