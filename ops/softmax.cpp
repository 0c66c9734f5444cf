#include "ops/families.h"

namespace sardonyx::ops {

Family softmax_operators() { return {}; }

}  // namespace sardonyx::ops
