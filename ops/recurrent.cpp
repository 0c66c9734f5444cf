#include "ops/families.h"

namespace sardonyx::ops {

Family recurrent_operators() { return {}; }

}  // namespace sardonyx::ops
