#include "ops/families.h"

namespace sardonyx::ops {

Family reshape_operators() { return {}; }

}  // namespace sardonyx::ops
