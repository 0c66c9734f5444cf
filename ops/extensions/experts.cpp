#include "ops/extensions/families.h"

namespace sardonyx::ops {

Family experts_extensions() { return {}; }

}  // namespace sardonyx::ops
