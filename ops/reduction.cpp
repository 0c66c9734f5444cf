#include "ops/families.h"

namespace sardonyx::ops {

Family reduction_operators() { return {}; }

}  // namespace sardonyx::ops
