#include "ops/families.h"

namespace sardonyx::ops {

Family optional_operators() { return {}; }

}  // namespace sardonyx::ops
