#include "ops/families.h"

namespace sardonyx::ops {

Family generator_operators() { return {}; }

}  // namespace sardonyx::ops
