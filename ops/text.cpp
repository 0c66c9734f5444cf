#include "ops/families.h"

namespace sardonyx::ops {

Family text_operators() { return {}; }

}  // namespace sardonyx::ops
