#include "tools/sardonyx/debugging/noise/noise_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

constexpr double kWidth = 900, kHeight = 440, kLeft = 70, kRight = 870, kTop = 90, kBottom = 385;
// Equal values lie on a line of their own, above the scale.
constexpr double kEqualLine = kTop - 20;
constexpr std::string_view kLineColour = "#1f5fa8", kMarkColour = "#c2410c";

class Scale {
 public:
  explicit Scale(const NoiseReport& report) : count_(std::ssize(report.values)) {
    // Far below 0 dB, all is noise alike.
    constexpr double kLowestShown = -30;
    for (const ValueNoise& value : report.values) {
      if (value.noise == 0) continue;
      low = std::min(low, std::max(decibels(value.noise), kLowestShown));
      high = std::max(high, decibels(value.noise));
    }
    step = high - low > 80 ? 20 : 10;
    low = std::floor(low / step) * step;
    high = std::ceil(high / step) * step;
  }

  double x(std::size_t index) const {
    return kLeft + (kRight - kLeft) * (static_cast<double>(index) + 0.5) / static_cast<double>(count_);
  }
  double y(double ratio) const {
    return std::isinf(ratio) ? kEqualLine
                             : kBottom - (kBottom - kTop) * (std::max(ratio, low) - low) / (high - low);
  }

  double low = 0;
  double high = 10;
  double step;

 private:
  std::ptrdiff_t count_;
};

std::string text_at(double x, double y, std::string_view attributes, std::string_view text) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes, xml_text(text));
}

std::string grid_line(double y, std::string_view label) {
  return fmt::format("<path d=\"M{} {:.1f}H{}\" stroke=\"#ddd\"/>\n", kLeft, y, kRight) +
         text_at(kLeft - 8, y + 4, R"(text-anchor="end")", label);
}

}  // namespace

std::string draw_noise(const NoiseReport& report, std::string_view title) {
  const Scale scale(report);
  std::string svg = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {0} {1}\" width=\"{0}\" height=\"{1}\" "
      "font-family=\"sans-serif\" font-size=\"12\">\n<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n",
      kWidth, kHeight);
  svg += text_at(kLeft, 26, R"(font-size="15" font-weight="bold")", title);
  svg += grid_line(kEqualLine, "equal");
  for (int line = 0; line <= std::lround((scale.high - scale.low) / scale.step); ++line) {
    const double ratio = scale.low + line * scale.step;
    svg += grid_line(scale.y(ratio), fmt::format("{:.0f} dB", ratio + 0));
  }
  svg += text_at((kLeft + kRight) / 2, kBottom + 32, R"(text-anchor="middle")",
                 fmt::format("The signal-to-noise ratio of {}, in the model's order. Higher is better.",
                             counted(std::ssize(report.values), "value")));
  std::string line, points;
  for (std::size_t i = 0; i < report.values.size(); ++i) {
    const ValueNoise& value = report.values[i];
    const double x = scale.x(i), y = scale.y(decibels(value.noise));
    line += fmt::format("{:.1f},{:.1f} ", x, y);
    points += fmt::format(
        "<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{}\" fill=\"{}\"><title>{}: {}</title></circle>\n", x, y,
        i == report.worst ? 5 : 2.5, i == report.worst ? kMarkColour : kLineColour, xml_text(value.name),
        describe_noise(value.noise));
  }
  svg += fmt::format("<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-opacity=\"0.5\"/>\n{}", line,
                     kLineColour, points);
  if (report.worst) {
    const ValueNoise& worst = report.values[*report.worst];
    svg += fmt::format("<path d=\"M{:.1f} {:.1f}V{:.1f}\" stroke=\"{}\" stroke-width=\"2\"/>\n",
                       scale.x(*report.worst), scale.y(decibels(worst.noise_before)),
                       scale.y(decibels(worst.noise)), kMarkColour);
    svg += text_at(kLeft, 46, fmt::format("fill=\"{}\"", kMarkColour),
                   fmt::format("It falls most at {}, from {} to {}", worst.node,
                               describe_noise(worst.noise_before), describe_noise(worst.noise)));
  }
  return svg + "</svg>\n";
}

}  // namespace sardonyx::tools
