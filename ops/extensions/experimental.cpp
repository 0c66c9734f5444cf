#include "ops/extensions/families.h"

namespace sardonyx::ops {

Family experimental_extensions() { return {}; }

}  // namespace sardonyx::ops
