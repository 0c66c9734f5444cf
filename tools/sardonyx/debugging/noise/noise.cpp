#include "tools/sardonyx/debugging/noise/noise.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace sardonyx::tools {
namespace {

// -200 dB, for a value that is NaN, or whose counterpart is all zeros.
constexpr double kMostNoise = 1e20;

/// From at most `samples` elements.
double noise_between(const Tensor& value, const Tensor& counterpart, int64_t samples) {
  const std::span<const float> found = value.data<float>(), wanted = counterpart.data<float>();
  double noise = 0, signal = 0;
  for (int64_t i = 0; i < value.size(); i += (value.size() / samples) | 1) {
    // Masks hold the lowest float, beside which any error would vanish, and its float16 twin something far
    // above.
    const bool is_masked = std::min(found[i], wanted[i]) < -1e30F && std::max(found[i], wanted[i]) < -1e3F;
    if (is_masked || (std::isnan(found[i]) && std::isnan(wanted[i]))) continue;
    if (found[i] != wanted[i]) noise += std::pow(double{found[i]} - wanted[i], 2);
    if (std::isfinite(wanted[i])) signal += std::pow(double{wanted[i]}, 2);
  }
  return noise == 0 ? 0 : noise < kMostNoise * signal ? noise / signal : kMostNoise;
}

struct Match {
  const RealValue* counterpart;
  double noise;
};

using Matches = std::map<ValueId, Match>;

void keep_better(const RealValue& value, const RealValue& other, int64_t samples,
                 std::optional<Match>& best) {
  if (value.numbers.shape() != other.numbers.shape()) return;
  const double noise = noise_between(value.numbers, other.numbers, samples);
  if (!best || noise < best->noise) best = {&other, noise};
}

// A quantised value may hold the Relu of its namesake, so the numbers decide between those two.
Matches match_by_name(const std::vector<RealValue>& values, const std::vector<RealValue>& others) {
  std::multimap<std::string_view, const RealValue*> by_stem;
  for (const RealValue& other : others) {
    by_stem.emplace(other.stem, &other);
    if (!other.stem_before_clip.empty()) by_stem.emplace(other.stem_before_clip, &other);
  }
  Matches matches;
  std::map<std::string_view, ValueId> matched_stems;
  for (const RealValue& value : values) {
    std::optional<Match> best;
    for (const std::string& stem : {value.stem, value.stem_before_clip}) {
      for (auto [entry, end] = by_stem.equal_range(stem); entry != end; ++entry) {
        const RealValue& other = *entry->second;
        if (other.stem == value.stem || other.is_quantized != value.is_quantized)
          keep_better(value, other, INT64_MAX, best);
      }
    }
    if (!best) continue;
    const auto before = matched_stems.find(value.stem_before_clip);
    if (before != matched_stems.end() && matches.contains(before->second) &&
        matches[before->second].counterpart == best->counterpart) {
      if (matches[before->second].noise < best->noise) continue;
      matches.erase(before->second);
    }
    matches[value.id] = *best;
    matched_stems[value.stem] = value.id;
  }
  return matches;
}

// For the values that have been given other names altogether.
void match_by_numbers(const std::vector<RealValue>& values, const std::vector<RealValue>& others,
                      Matches& matches) {
  constexpr int64_t kFewestElements = 64, kSamples = 1024;
  constexpr double kMostNoiseOfCounterpart = 0.5;
  std::set<const RealValue*> taken;
  for (const auto& [id, match] : matches) taken.insert(match.counterpart);
  std::set<std::string_view> stems;
  for (const RealValue& value : values) stems.insert({value.stem, value.stem_before_clip});
  for (const RealValue& value : values) {
    if (matches.contains(value.id) || value.numbers.size() < kFewestElements) continue;
    std::optional<Match> best;
    for (const RealValue& other : others) {
      if (!taken.contains(&other) && !stems.contains(other.stem)) keep_better(value, other, kSamples, best);
    }
    if (!best || best->noise > kMostNoiseOfCounterpart) continue;
    taken.insert(best->counterpart);
    matches[value.id] = {best->counterpart,
                         noise_between(value.numbers, best->counterpart->numbers, INT64_MAX)};
  }
}

/// Conversions count least, and products most.
int weight_of(const Node* node) {
  if (node == nullptr) return 0;
  if (node->is("QuantizeLinear") || node->is("DequantizeLinear") || node->is("Cast") ||
      node->op->traits().view)
    return 1;
  const std::string_view name = node->op->name();
  const auto has = [&](std::string_view word) { return name.find(word) != std::string_view::npos; };
  return has("Conv") || has("MatMul") || has("Gemm") || has("LSTM") || has("GRU") ? 3 : 2;
}

// What lies between a value and the last ones before it that have counterparts.
struct Origin {
  double noise = 0;
  const Node* layer = nullptr;
};

std::string name_of_layer(const Graph& graph, const Node& node) {
  const std::string name = label(graph, node);
  const std::size_t part = name.rfind('/' + node.op_type);
  return node.formula != 0 && part > 0 ? name.substr(0, part) : name;
}

// A high ratio falls far at the first roundings, however fine those are, and an infinite one infinitely far.
// So each noise is seen above a floor, 9 dB below the model's median noise and at least 27 dB below the
// signal.
std::optional<std::size_t> find_worst(const std::vector<ValueNoise>& values,
                                      const std::vector<bool>& can_round) {
  std::vector<double> noises;
  for (const ValueNoise& value : values) {
    if (value.noise > 0) noises.push_back(value.noise);
  }
  if (noises.empty()) return std::nullopt;
  std::ranges::sort(noises);
  const double floor = std::min(noises[noises.size() / 2] / 8, 2e-3);
  std::optional<std::size_t> worst;
  std::pair largest{false, 1.};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::pair<bool, double> fall{can_round[i],
                                       (values[i].noise + floor) / (values[i].noise_before + floor)};
    if (fall.second <= 1 || fall <= largest) continue;
    largest = fall;
    worst = i;
  }
  return worst;
}

}  // namespace

double decibels(double noise) { return -10 * std::log10(noise); }

std::string describe_noise(double noise) {
  return noise == 0 ? "equal" : fmt::format("{:.1f} dB", decibels(noise));
}

NoiseReport measure_noise(const Graph& graph, const std::vector<RealValue>& values,
                          const std::vector<RealValue>& others) {
  Matches matches = match_by_name(values, others);
  match_by_numbers(values, others, matches);
  std::set<ValueId> quantized;
  for (const RealValue& value : values) {
    if (value.is_quantized) quantized.insert(value.id);
  }
  NoiseReport report;
  // The ratio also falls where a signal cancels, as in a mean. But accuracy is lost only where something is
  // rounded.
  std::vector<bool> can_round;
  std::vector<Origin> origins(graph.values.size());
  for (const Node& node : graph.nodes) {
    Origin origin{.layer = &node};
    for (const ValueId input : node.inputs) {
      if (input == kAbsent || node.is("Shape")) continue;
      origin.noise = std::max(origin.noise, origins[input].noise);
      if (weight_of(origins[input].layer) > weight_of(origin.layer)) origin.layer = origins[input].layer;
    }
    for (const ValueId output : node.outputs) {
      if (output == kAbsent) continue;
      origins[output] = origin;
      const auto found = matches.find(output);
      if (found == matches.end()) continue;
      const auto& [counterpart, noise] = found->second;
      const Node& layer = *origin.layer;
      report.values.push_back({graph.name_of(output), counterpart->name, name_of_layer(graph, layer),
                               std::string(layer.formula != 0 ? layer.part_of : layer.op->name()), noise,
                               origin.noise});
      can_round.push_back(weight_of(&layer) == 3 || quantized.contains(output) || counterpart->is_quantized);
      origins[output] = {noise};
    }
  }
  report.worst = find_worst(report.values, can_round);
  return report;
}

}  // namespace sardonyx::tools
