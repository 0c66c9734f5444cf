#pragma once

namespace sardonyx::ops {

struct IsInf {
  bool detect_negative = true;
  bool detect_positive = true;
};

}  // namespace sardonyx::ops
