#include "ops/families.h"

namespace sardonyx::ops {

Family arithmetic_operators() { return {}; }

}  // namespace sardonyx::ops
