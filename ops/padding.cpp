#include "ops/families.h"

namespace sardonyx::ops {

Family padding_operators() { return {}; }

}  // namespace sardonyx::ops
