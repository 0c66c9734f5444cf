#include "ops/families.h"

namespace sardonyx::ops {

Family indexing_operators() { return {}; }

}  // namespace sardonyx::ops
