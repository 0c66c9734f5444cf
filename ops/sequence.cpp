#include "ops/families.h"

namespace sardonyx::ops {

Family sequence_operators() { return {}; }

}  // namespace sardonyx::ops
