#include "ops/families.h"

namespace sardonyx::ops {

Family training_operators() { return {}; }

}  // namespace sardonyx::ops
