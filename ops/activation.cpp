#include "ops/families.h"

namespace sardonyx::ops {

Family activation_operators() { return {}; }

}  // namespace sardonyx::ops
