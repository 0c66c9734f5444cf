#include "ops/families.h"

namespace sardonyx::ops {

Family cast_operators() { return {}; }

}  // namespace sardonyx::ops
