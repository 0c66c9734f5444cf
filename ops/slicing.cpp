#include "ops/families.h"

namespace sardonyx::ops {

Family slicing_operators() { return {}; }

}  // namespace sardonyx::ops
