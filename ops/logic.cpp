#include "ops/families.h"

namespace sardonyx::ops {

Family logic_operators() { return {}; }

}  // namespace sardonyx::ops
