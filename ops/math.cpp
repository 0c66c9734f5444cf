#include "ops/families.h"

namespace sardonyx::ops {

Family math_operators() { return {}; }

}  // namespace sardonyx::ops
