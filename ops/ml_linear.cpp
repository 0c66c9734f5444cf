#include "ops/families.h"

namespace sardonyx::ops {

Family ml_linear_operators() { return {}; }

}  // namespace sardonyx::ops
