// Visits, for each element of a reduction's result, the elements that are reduced into it, in row-major
// order.
//
// Reads are contiguous whichever axes are reduced. Over axis 1 of [2, 1000], each result is a group of its
// own and reads its row. Over axis 0, neighbouring results form a group and read their part of each row side
// by side.
#pragma once

#include "core/function_ref.h"
#include "core/indexing/broadcast.h"

namespace sardonyx::reference {

class ReductionWalk {
 public:
  /// Neighbouring elements of the result, at most `kBlockElements`.
  struct Group {
    int64_t position;
    int64_t width;
    /// In the input, of the first element that is reduced into the group.
    int64_t offset;
  };

  ReductionWalk(ShapeView input, AxisSet reduced);

  /// Calls `visit` from all threads.
  void for_each_group(FunctionRef<void(const Group&)> visit) const;

  /// Calls `read(offset, count)` for at most `kBlockElements` of the input at a time. They are one for each
  /// member of the group, unless it has only one, to which they then all belong.
  void for_each_read(const Group& group, FunctionRef<void(int64_t, int64_t)> read) const;

 private:
  StridedWalk kept_;
  StridedWalk reduced_;
};

}  // namespace sardonyx::reference
