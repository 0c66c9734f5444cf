#include "ops/families.h"

namespace sardonyx::ops {

Family random_operators() { return {}; }

}  // namespace sardonyx::ops
