#include "ops/families.h"

namespace sardonyx::ops {

Family packing_operators() { return {}; }

}  // namespace sardonyx::ops
