#pragma once

#include "core/shape.h"
#include "graph/attribute.h"

namespace sardonyx::ops {

struct Transpose {
  /// Output axis `i` is input axis `perm[i]`. Empty means reversed.
  Ints perm;

  /// `perm`, spelt out if it is empty.
  Ints order(int rank) const;
};

struct Tile {
  /// Opset 1 takes one count and its axis, rather than a count for every axis.
  bool along_one_axis;
};

/// Also of SpaceToDepth.
struct DepthToSpace {
  int64_t block;
  /// The channels are ordered [channel, row, column] (mode CRD), rather than [row, column, channel].
  bool channel_first;
};

struct ReverseSequence {
  int batch_axis;
  int time_axis;
};

struct Trilu {
  bool upper;
};

}  // namespace sardonyx::ops
