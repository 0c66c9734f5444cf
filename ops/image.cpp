#include "ops/families.h"

namespace sardonyx::ops {

Family image_operators() { return {}; }

}  // namespace sardonyx::ops
