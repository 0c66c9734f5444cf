#include "ops/extensions/families.h"

namespace sardonyx::ops {

Family gating_extensions() { return {}; }

}  // namespace sardonyx::ops
