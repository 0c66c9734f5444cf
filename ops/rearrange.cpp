#include "ops/families.h"

namespace sardonyx::ops {

Family rearrange_operators() { return {}; }

}  // namespace sardonyx::ops
