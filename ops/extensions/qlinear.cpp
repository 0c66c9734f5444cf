#include "ops/extensions/families.h"

namespace sardonyx::ops {

Family qlinear_extensions() { return {}; }

}  // namespace sardonyx::ops
