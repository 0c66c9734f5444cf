#include "runtime/state/state_store.h"

#include <algorithm>

#include "core/elements.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/type_set.h"
#include "runtime/execute/destinations.h"
#include "runtime/execute/feed.h"

namespace sardonyx {
namespace {

std::size_t position_of(const Graph& graph, const std::vector<ValueId>& values, const std::string& name,
                        std::string_view role) {
  const auto found =
      std::ranges::find_if(values, [&](ValueId value) { return graph.name_of(value) == name; });
  if (found == values.end())
    invalid_input("the state names {} {:?}, which the model does not have", role, name);
  return found - values.begin();
}

Value deep_copy(const Value& value) {
  if (value.is_tensor()) return value.tensor().clone();
  if (value.is_map()) return Map{value.map().keys.clone(), value.map().values.clone()};
  if (!value.is_sequence()) return value;
  Sequence copy = value.sequence();
  for (Value& item : copy.items) item = deep_copy(item);
  return copy;
}

bool shares_memory(const Value& a, const Value& b) {
  return !a.is_tensor() || overlap(a.tensor().bytes(), b);
}

Tensor cut_to(const Tensor& tensor, int axis, int64_t length) {
  Shape shape = tensor.shape();
  shape[axis] = length;
  Tensor shorter = uninitialized_tensor(tensor.type(), shape);
  copy_strided(shape, tensor, {0, strides_of(tensor.shape())}, shorter, {0, strides_of(shape)});
  return shorter;
}

}  // namespace

StateStore::StateStore(const Graph& graph, const std::vector<StatePair>& pairs, RunContext& context)
    : graph_(graph), context_(context), initial_(graph) {
  for (const auto& [output, input, keeps_if_empty] : pairs) {
    const std::size_t position = position_of(graph, graph.outputs, output, "output");
    const ValueId fed = graph.inputs[position_of(graph, graph.inputs, input, "input")];
    if (std::ranges::count(entries_, fed, &Entry::input) != 0)
      invalid_input("the state names input {:?} twice", input);
    outputs_.push_back(position);
    entries_.push_back({fed, keeps_if_empty,
                        keeps_if_empty ? std::nullopt : length_axis_of(graph, fed, graph.outputs[position])});
    values_.push_back({input});
  }
  context_.caches().reserve(pairs.size());
}

std::size_t StateStore::index_of(std::string_view input) const {
  const auto found = std::ranges::find(values_, input, &NamedValue::name);
  if (found == values_.end()) invalid_input("input {:?} is not part of this session's state", input);
  return found - values_.begin();
}

Value StateStore::dense_copy(std::size_t index) const {
  return entries_[index].cache ? entries_[index].cache->to_dense() : deep_copy(values_[index].value);
}

void StateStore::replace(std::size_t index, Value value) noexcept {
  entries_[index].cache = nullptr;
  entries_[index].is_set = true;
  values_[index].value = std::move(value);
}

void StateStore::update_context() noexcept {
  context_.caches().clear();
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (KvCache* cache = entries_[i].cache.get()) {
      context_.caches().push_back(cache);
      bytes += cache->bytes();
    } else if (values_[i].value.is_tensor()) {
      bytes += values_[i].value.tensor().bytes().size();
    }
  }
  context_.set_state_bytes(bytes);
}

Value StateStore::get(std::string_view input) const { return dense_copy(index_of(input)); }

void StateStore::set(std::string_view input, const Value& value) {
  const std::size_t index = index_of(input);
  replace(index, deep_copy(checked_input(value, graph_.values[entries_[index].input].declared)));
  update_context();
}

void StateStore::reset() {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    replace(i, {});
    entries_[i].is_set = false;
  }
  update_context();
}

void StateStore::shorten(int64_t length) {
  std::vector<Value> shorter(entries_.size());
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const auto& [name, value] = values_[i];
    const Entry& entry = entries_[i];
    if (entry.keeps_if_empty) continue;
    if (!entry.length_axis)
      invalid_input("state {:?} has no axis that grows, so it cannot go back to a length", name);
    const int64_t held = entry.cache         ? entry.cache->length()
                         : value.is_tensor() ? value.shape().at(*entry.length_axis)
                                             : 0;
    if (length < 0 || length > held)
      invalid_input("state {:?} has a length of {}, and cannot be shortened to {}", name, held, length);
    if (!entry.cache && length < held) shorter[i] = cut_to(value.tensor(), *entry.length_axis, length);
  }
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].cache) entries_[i].cache->commit(length);
    if (shorter[i].has_value()) replace(i, std::move(shorter[i]));
  }
  update_context();
}

std::span<const NamedValue> StateStore::begin_run(std::span<const NamedValue> given) {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    if (!entry.is_set) values_[i].value = initial_.make(entry.input, entry.length_axis, given);
    if (entry.cache) values_[i].value = entry.cache->handle();
  }
  return values_;
}

bool StateStore::adapt_to(const PreparedGraph& prepared) {
  constexpr int kCacheLengthAxis = 2;
  bool has_changed = false;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    Value& value = values_[i].value;
    const auto found = prepared.caches_in_place.find(entry.input);
    const bool is_in_place = found != prepared.caches_in_place.end() && !entry.keeps_if_empty &&
                             found->second == prepared.graph.outputs.size() - entries_.size() + i &&
                             value.is_tensor() && value.tensor().rank() == 4 &&
                             kFloats.contains(value.tensor().type()) &&
                             entry.length_axis.value_or(kCacheLengthAxis) == kCacheLengthAxis;
    if (is_in_place == (entry.cache != nullptr)) continue;
    std::unique_ptr<KvCache> cache =
        is_in_place ? std::make_unique<KvCache>(value.tensor(), context_) : nullptr;
    value = cache ? cache->handle() : entry.cache->to_dense();
    entry.cache = std::move(cache);
    update_context();
    has_changed = true;
  }
  return has_changed;
}

void StateStore::commit(std::vector<Value>& results) {
  const std::size_t returned = results.size() - entries_.size();
  // The caller may write to what it gets.
  for (std::size_t i = returned; i < results.size(); ++i) {
    const auto is_shared = [&](const Value& other) { return shares_memory(results[i], other); };
    if (std::ranges::any_of(std::span(results).first(returned), is_shared))
      results[i] = deep_copy(results[i]);
  }
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    Value& result = results[returned + i];
    if (entry.cache && result.is_tensor() && entry.cache->has_handle(result.tensor())) {
      entry.cache->commit(result.shape()[2]);
      values_[i].value = std::move(result);
    } else if (!entry.keeps_if_empty || !result.is_tensor() || result.tensor().size() > 0) {
      replace(i, std::move(result));
    }
    entry.is_set = true;
  }
  results.resize(returned);
  update_context();
}

void StateStore::roll_back() noexcept {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (entry.cache) entry.cache->roll_back();
    if (entry.is_set) continue;
    entry.cache = nullptr;
    values_[i].value = {};
  }
  update_context();
}

}  // namespace sardonyx
