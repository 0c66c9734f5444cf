#include "tools/sardonyx/support/summary.h"

#include <algorithm>
#include <cmath>

#include "core/convert.h"
#include "core/error.h"
#include "core/function_ref.h"
#include "core/real_parts.h"
#include "core/type_set.h"
#include "tools/sardonyx/support/numbers.h"
#include "tools/sardonyx/support/scores.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

constexpr int64_t kShownElements = 10;
constexpr int64_t kShownItems = 4;
constexpr int64_t kShownRows = 16;
constexpr std::size_t kShownLetters = 60;

template <ComputeType T>
T element_at(const Tensor& tensor, int64_t offset) {
  T value{};
  widen<T>(tensor, offset, std::span(&value, 1));
  return value;
}

// The sign of a NaN means nothing, and differs between CPUs.
std::string format_number(double number) {
  return std::isnan(number) ? "nan" : fmt::format("{:.6g}", number);
}
std::string format_number(std::integral auto number) { return std::to_string(number); }

std::string format_string(const std::string& text) {
  const std::string start = fmt::format("{:.{}}", text, kShownLetters);
  return fmt::format("{:?}{}", start, start.size() < text.size() ? "..." : "");
}

std::string format_element(const Tensor& tensor, int64_t offset) {
  if (tensor.type() == ElementType::String) return format_string(tensor.data<std::string>()[offset]);
  if (tensor.type() == ElementType::Bool) return fmt::format("{}", tensor.data<bool>()[offset]);
  if (kComplex.contains(tensor.type())) {
    const Tensor parts = real_parts(tensor);
    return fmt::format("{:.6g}{:+.6g}i", element_at<double>(parts, 2 * offset),
                       element_at<double>(parts, 2 * offset + 1));
  }
  return with_compute_type(tensor.type(),
                           [&]<class T>() { return format_number(element_at<T>(tensor, offset)); });
}

// The first `limit` of `count` words, and a mark if there are more.
std::vector<std::string> first_words(int64_t count, int64_t limit, FunctionRef<std::string(int64_t)> word) {
  std::vector<std::string> words;
  words.reserve(limit + 1);
  for (int64_t i = 0; i < std::min(count, limit); ++i) words.push_back(word(i));
  if (count > limit) words.emplace_back("...");
  return words;
}

template <ComputeType T>
std::string describe_range(const Tensor& tensor) {
  int64_t count = 0;
  T low{};
  T high{};
  double sum = 0;
  for_each_number<T>(tensor, 0, tensor.size(), [&](int64_t, T value) {
    if (std::isnan(value)) return;
    if (count == 0 || value < low) low = value;
    if (count == 0 || value >= high) high = value;
    sum += static_cast<double>(value);
    ++count;
  });
  if (count == 0) return "all NaN";
  const int64_t nans = tensor.size() - count;
  const double mean = sum / static_cast<double>(count);
  return fmt::format("{} to {}, mean {}{}", format_number(low), format_number(high), format_number(mean),
                     nans > 0 ? fmt::format(", and {} NaN", nans) : "");
}

std::vector<std::string> describe_largest(const Tensor& scores) {
  const auto best_in = [&](int64_t row) { return best_classes(scores, row, 1).front(); };
  if (count_rows(scores) == 1) {
    const auto [index, score] = best_in(0);
    return {fmt::format("index {} ({})", index, format_number(score))};
  }
  std::vector<std::string> words = first_words(
      count_rows(scores), kShownRows, [&](int64_t row) { return std::to_string(best_in(row).index); });
  words.insert(words.begin(), "index in each row:");
  return words;
}

std::string detail(const std::string& indent, std::string_view label, const std::vector<std::string>& words) {
  return "\n" + wrap(fmt::format("{}{:9}", indent, label), words);
}

std::string tensor_details(const Tensor& tensor, const std::string& indent) {
  if (tensor.size() == 0) return {};
  std::string text;
  if (tensor.size() > 1 && !(kString | kComplex | kBool).contains(tensor.type())) {
    text += detail(indent, "range",
                   {with_compute_type(tensor.type(), [&]<class T>() { return describe_range<T>(tensor); })});
  }
  text += detail(indent, "values", first_words(tensor.size(), kShownElements, [&](int64_t i) {
                   return format_element(tensor, i);
                 }));
  if (count_classes(tensor) > 0) text += detail(indent, "largest", describe_largest(tensor));
  return text;
}

std::string details(const Value& value, const std::string& indent) {
  if (value.is_tensor()) return tensor_details(value.tensor(), indent);
  if (value.is_map()) {
    const Map& map = value.map();
    return detail(indent, "entries", first_words(map.keys.size(), kShownElements, [&](int64_t i) {
                    return fmt::format("{}={}", format_element(map.keys, i), format_element(map.values, i));
                  }));
  }
  if (!value.is_sequence()) return {};
  const std::vector<Value>& items = value.sequence().items;
  const auto describe_item = [&](int64_t i) {
    return fmt::format("{}: {}{}", i, headline(items[i]), details(items[i], indent + "  "));
  };
  std::string text;
  for (const std::string& item : first_words(std::ssize(items), kShownItems, describe_item)) {
    text.append("\n").append(indent).append(item);
  }
  return text;
}

Json json_elements(const Tensor& tensor) {
  if (tensor.type() == ElementType::String) return Json::array_of(tensor.data<std::string>());
  if (tensor.type() == ElementType::Bool) return Json::array_of(tensor.data<bool>());
  if (kComplex.contains(tensor.type())) return json_elements(real_parts(tensor));
  return with_compute_type(tensor.type(), [&]<class T>() { return Json::array_of(widen<T>(tensor)); });
}

}  // namespace

std::string headline(const Value& value) {
  if (!value.has_value()) return "empty optional";
  const std::string type = to_string(value.type());
  if (value.is_tensor()) return fmt::format("{} {}", type, to_string(value.shape()));
  return fmt::format("{} of {}", type,
                     value.is_map() ? value.map().keys.size() : std::ssize(value.sequence().items));
}

std::string summarize(const NamedValue& value) {
  return fmt::format("{}: {}{}", printable(value.name), headline(value.value), details(value.value, "  "));
}

Json::Members json_members(const Value& value, Elements elements) {
  if (!value.has_value()) return {{"type", nullptr}};
  Json::Members members{{"type", to_string(value.type())}};
  if (value.is_tensor()) members.emplace_back("shape", Json::array_of(value.shape()));
  if (elements == Elements::Omit) return members;
  if (value.is_tensor()) {
    members.emplace_back("values", json_elements(value.tensor()));
  } else if (value.is_map()) {
    members.emplace_back("keys", json_elements(value.map().keys));
    members.emplace_back("values", json_elements(value.map().values));
  } else {
    std::vector<Json> items;
    for (const Value& item : value.sequence().items)
      items.push_back(Json::object(json_members(item, elements)));
    members.emplace_back("items", Json::array(items));
  }
  return members;
}

Json::Members json_members(const NamedValue& value, Elements elements) {
  Json::Members members = json_members(value.value, elements);
  members.emplace(members.begin(), "name", value.name);
  return members;
}

}  // namespace sardonyx::tools
