#include "ops/families.h"

namespace sardonyx::ops {

Family matmul_operators() { return {}; }

}  // namespace sardonyx::ops
