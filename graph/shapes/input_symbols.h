// The symbols that stand for the sizes of a model's inputs. Each has a name that is a Python identifier: a
// size declared as "batch size" is batch_size, and axis 2 of the input "image" is image_2 if it has no name.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/symbolic/polynomial.h"
#include "sardonyx/value_info.h"

namespace sardonyx {

/// Exporters have several ways of saying that a size is not known.
bool is_anonymous(const Dimension& size);

class InputSymbols {
 public:
  /// `pinned` gives numbers to sizes by either form of their name.
  InputSymbols(DimPool& pool, const std::map<std::string, int64_t>& pinned) : pool_(pool), pinned_(pinned) {}

  /// The size, if it is a number or a name seen before.
  std::optional<Dim> find(const Dimension& size);
  /// Makes a new symbol for a size of an input.
  Dim add(const Dimension& size, const std::string& input, int axis);
  /// Makes the size's name stand for `dim`, unless it stands for something already.
  void alias(const Dimension& size, Dim dim);
  /// Names an unknown that turned out to be a size of an input.
  void adopt(Symbol& unknown, const std::string& input, int axis);

  const std::vector<Symbol*>& all() const { return symbols_; }
  /// Throws if a pinned name has matched nothing.
  void require_pins_used() const;

 private:
  std::string unused_identifier(const std::string& name);
  std::optional<Dim> pinned(const std::string& name);

  DimPool& pool_;
  const std::map<std::string, int64_t>& pinned_;
  std::set<std::string> used_pins_;
  std::map<std::string, Dim> by_declared_name_;
  /// How often each was asked for.
  std::map<std::string, int> identifiers_;
  std::vector<Symbol*> symbols_;
};

}  // namespace sardonyx
