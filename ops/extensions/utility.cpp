#include "ops/extensions/families.h"

namespace sardonyx::ops {

Family utility_extensions() { return {}; }

}  // namespace sardonyx::ops
