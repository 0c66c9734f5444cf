#include "ops/families.h"

namespace sardonyx::ops {

Family loss_operators() { return {}; }

}  // namespace sardonyx::ops
