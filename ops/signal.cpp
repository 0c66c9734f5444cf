#include "ops/families.h"

namespace sardonyx::ops {

Family signal_operators() { return {}; }

}  // namespace sardonyx::ops
