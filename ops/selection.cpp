#include "ops/families.h"

namespace sardonyx::ops {

Family selection_operators() { return {}; }

}  // namespace sardonyx::ops
