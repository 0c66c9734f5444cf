#include "ops/families.h"

namespace sardonyx::ops {

Family normalization_operators() { return {}; }

}  // namespace sardonyx::ops
