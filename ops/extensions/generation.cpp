#include "ops/extensions/families.h"

namespace sardonyx::ops {

Family generation_extensions() { return {}; }

}  // namespace sardonyx::ops
