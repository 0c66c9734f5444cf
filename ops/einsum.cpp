#include "ops/families.h"

namespace sardonyx::ops {

Family einsum_operators() { return {}; }

}  // namespace sardonyx::ops
