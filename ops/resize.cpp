#include "ops/families.h"

namespace sardonyx::ops {

Family resize_operators() { return {}; }

}  // namespace sardonyx::ops
