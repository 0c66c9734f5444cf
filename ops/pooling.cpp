#include "ops/families.h"

namespace sardonyx::ops {

Family pooling_operators() { return {}; }

}  // namespace sardonyx::ops
