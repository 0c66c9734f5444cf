#include "ops/extensions/families.h"

namespace sardonyx::ops {

Family nchwc_extensions() { return {}; }

}  // namespace sardonyx::ops
