#include "tools/inputs/image_input.h"

#include <algorithm>
#include <cmath>

#include "backends/reference/image.h"
#include "core/error.h"
#include "core/strided_view.h"
#include "core/type_set.h"
#include "tools/formats/exif.h"
#include "tools/formats/image_resize.h"

namespace sardonyx::tools {
namespace {

using namespace std::string_view_literals;

// PNG, JPEG, TIFF in both byte orders, JPEG 2000, and binary PNM.
constexpr std::string_view kImageSignatures[] = {"\x89PNG",      "\xFF\xD8\xFF", "II*\0"sv, "MM\0*"sv,
                                                 "\0\0\0\fjP"sv, "P5\n",         "P6\n"};
constexpr double kLeastCrop = 0.01;

struct ImageLayout {
  std::optional<int64_t> height;
  std::optional<int64_t> width;
  int64_t channels;
  bool channels_last;
};

ImageLayout layout_of(const ValueInfo& input) {
  const std::vector<Dimension> axes = input.shape.value_or(std::vector<Dimension>{});
  const auto from_end = [&](std::size_t i) {
    return i <= axes.size() ? axes[axes.size() - i].size : std::nullopt;
  };
  const auto has_channels = [&](std::size_t i) { return from_end(i) == 1 || from_end(i) == 3; };
  const auto holds_one_before = [&](std::ptrdiff_t count) {
    return std::ssize(axes) >= count &&
           std::all_of(axes.begin(), axes.end() - count,
                       [](const Dimension& axis) { return axis.size.value_or(1) == 1; });
  };
  if (holds_one_before(3) && has_channels(3) && from_end(1) != 3)
    return {from_end(2), from_end(1), from_end(3).value_or(1), false};
  if (holds_one_before(3) && has_channels(1))
    return {from_end(3), from_end(2), from_end(1).value_or(1), true};
  if (holds_one_before(2) && axes.size() <= 3 && from_end(2) > 1 && from_end(1) > 1)
    return {from_end(2), from_end(1), 1, false};
  invalid_input(
      "this is an image, and input {:?} takes {}, which is not one picture of 1 or 3 channels; if sizes are "
      "open, set them with --shape",
      input.name, input.shape ? to_string(axes) : "any shape");
}

// Scales a length by `to / from`, rounding down.
int64_t in_proportion(int64_t length, int64_t to, int64_t from) {
  return std::max<int64_t>(checked_multiply(length, to) / from, 1);
}

Tensor resize_for(const Tensor& pixels, const ImageLayout& layout, const ImageOptions& options,
                  RunContext& context) {
  const int64_t old_height = pixels.shape()[0];
  const int64_t old_width = pixels.shape()[1];
  const int64_t height =
      layout.height.value_or(in_proportion(old_height, layout.width.value_or(old_width), old_width));
  const int64_t width =
      layout.width.value_or(in_proportion(old_width, layout.height.value_or(old_height), old_height));
  // The samples are held up to three times, and each row and column of the result has a list of weights.
  constexpr int64_t kBytesOfWeights = 96;
  context.require_room(checked_add(
      byte_size(ElementType::Float64, Shape{3, std::max(height, old_height), width, layout.channels}),
      checked_multiply(checked_add(height, width), kBytesOfWeights)));
  if (height == 0 || width == 0) invalid_input("an image cannot be resized to nothing");
  if (!options.crop) return resize_image(pixels, {height, height}, {width, width}, options.bicubic);

  if (*options.crop < kLeastCrop || *options.crop > 1)
    invalid_input("--crop takes a share from {} to 1, but got {}", kLeastCrop, *options.crop);
  if (!layout.height && !layout.width)
    invalid_input("--crop needs a size, and the model leaves it open; set it with --shape");
  const auto uncropped = [&](int64_t size) {
    return static_cast<int64_t>(static_cast<double>(size) / *options.crop);
  };
  // The picture is made just large enough to cover both sizes.
  return resize_image(
      pixels, {std::max(uncropped(height), in_proportion(old_height, uncropped(width), old_width)), height},
      {std::max(uncropped(width), in_proportion(old_width, uncropped(height), old_height)), width},
      options.bicubic);
}

std::vector<double> for_each_channel(std::vector<double> values, int64_t channels, std::string_view option) {
  if (values.size() == 1) values.resize(channels, values.front());
  if (std::ssize(values) != channels)
    invalid_input("{} has {} values, and the input's channels number {}", option, values.size(), channels);
  return values;
}

void normalize(Tensor& samples, const ImageOptions& options, bool to_integers) {
  const int64_t channels = samples.shape().back();
  const std::vector<double> mean = for_each_channel(options.mean, channels, "--mean");
  const std::vector<double> deviation = for_each_channel(options.deviation, channels, "--std");
  if (std::ranges::count(deviation, 0) > 0) invalid_input("--std cannot be 0");
  const double scale = options.scale.value_or(to_integers ? 1 : 1.0 / 255);
  int64_t channel = 0;
  for (double& sample : samples.mutable_data<double>()) {
    sample = (sample * scale - mean[channel]) / deviation[channel];
    if (to_integers) sample = std::round(sample);
    channel = (channel + 1) % channels;
  }
}

Tensor arrange(const Tensor& samples, const ImageLayout& layout, std::size_t rank) {
  StridedView view(samples.shape());
  if (!layout.channels_last) view.permute({{2, 0, 1}});
  // Gains axes of size 1 at the front, or loses that of its single channel.
  Shape shape(view.shape().rbegin(), view.shape().rend());
  shape.resize(rank, 1);
  Tensor arranged(samples.type(), view.shape());
  view.read(samples, arranged);
  return arranged.reshaped({shape.rbegin(), shape.rend()});
}

}  // namespace

bool is_image(std::string_view bytes) {
  // A table's header can start with these letters too, but has no zero bytes.
  const bool is_bmp_or_webp = bytes.starts_with("BM") || bytes.starts_with("RIFF");
  if (is_bmp_or_webp) return bytes.find('\0') != std::string_view::npos;
  return std::ranges::any_of(kImageSignatures,
                             [&](std::string_view start) { return bytes.starts_with(start); });
}

Tensor read_image(std::string_view file, const ValueInfo& input, const ImageOptions& options) {
  const std::span bytes(reinterpret_cast<const std::uint8_t*>(file.data()), file.size());
  const std::size_t rank = input.shape ? input.shape->size() : 0;
  if (rank == 1 && input.type.element == ElementType::UInt8)
    return TensorView(bytes, {std::ssize(bytes)}).clone();
  const ImageLayout layout = layout_of(input);
  const ops::PixelFormat colour = options.bgr ? ops::PixelFormat::Bgr : ops::PixelFormat::Rgb;
  RunContext context;
  const Tensor pixels =
      reference::decode_image(bytes, layout.channels == 1 ? ops::PixelFormat::Grayscale : colour, context);
  Tensor samples = resize_for(turn_upright(pixels, file), layout, options, context);
  normalize(samples, options, kIntegers.contains(input.type.element));
  return arrange(samples, layout, rank);
}

}  // namespace sardonyx::tools
