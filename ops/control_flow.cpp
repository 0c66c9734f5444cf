#include "ops/families.h"

namespace sardonyx::ops {

Family control_flow_operators() { return {}; }

}  // namespace sardonyx::ops
