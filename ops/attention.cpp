#include "ops/families.h"

namespace sardonyx::ops {

Family attention_operators() { return {}; }

}  // namespace sardonyx::ops
