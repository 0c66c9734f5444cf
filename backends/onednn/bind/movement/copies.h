// Rectangular copies from a claim's inputs to its outputs, which is all that Concat, Split and Slice are.
#pragma once

#include <vector>

#include "backends/onednn/planning/planner.h"
#include "core/elements.h"
#include "core/indexing/strided_walk.h"

namespace sardonyx::onednn {

class Copies {
 public:
  /// An array inside the claim's input or output number `tensor`.
  struct Place {
    int tensor;
    Strided array;
  };

  /// The axes may be in any order: the target is written in the order of its memory.
  void add(const Shape& shape, const Place& from, const Place& to);

  /// Each thread takes the same share of every copy, so the parts of one pixel stay with one thread.
  void operator()(const KernelCall& call) const;

 private:
  /// Rows of `columns` elements, so that a walk over short rows need not stop at each.
  struct Copy {
    Place from;
    Place to;
    StridedWalk rows;
    int64_t columns;
    int64_t from_step;
    int64_t to_step;

    template <class T>
    void run(const KernelCall& call, int64_t begin, int64_t end) const;
  };

  std::vector<Copy> copies_;
  int64_t elements_ = 0;
};

}  // namespace sardonyx::onednn
