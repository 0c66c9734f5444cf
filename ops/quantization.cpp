#include "ops/families.h"

namespace sardonyx::ops {

Family quantization_operators() { return {}; }

}  // namespace sardonyx::ops
