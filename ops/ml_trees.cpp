#include "ops/families.h"

namespace sardonyx::ops {

Family ml_trees_operators() { return {}; }

}  // namespace sardonyx::ops
