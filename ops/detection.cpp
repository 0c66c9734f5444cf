#include "ops/families.h"

namespace sardonyx::ops {

Family detection_operators() { return {}; }

}  // namespace sardonyx::ops
