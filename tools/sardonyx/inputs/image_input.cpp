#include "tools/sardonyx/inputs/image_input.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "backends/reference/image/image.h"
#include "backends/reference/image/image_orientation.h"
#include "core/error.h"
#include "core/indexing/strided_view.h"
#include "core/type_set.h"
#include "tools/sardonyx/formats/exif.h"
#include "tools/sardonyx/formats/image_resize.h"

namespace sardonyx::tools {
namespace {

using namespace std::string_view_literals;

// PNG, JPEG, TIFF and BigTIFF in both byte orders, and JPEG 2000 with and without its container.
constexpr std::string_view kImageSignatures[] = {"\x89PNG",      "\xFF\xD8\xFF",    "II*\0"sv,
                                                 "MM\0*"sv,      "II+\0"sv,         "MM\0+"sv,
                                                 "\0\0\0\fjP"sv, "\xFF\x4F\xFF\x51"};
constexpr double kLeastCrop = 0.01;
constexpr TypeSet kHoldsDeepSamples =
    kFloats | TypeSet{ElementType::UInt16, ElementType::Int32, ElementType::UInt32, ElementType::Int64,
                      ElementType::UInt64};
// 65535 / 255.
constexpr double kDeepLevelsPerLevel = 257;

bool has_at(std::string_view bytes, std::size_t offset, std::string_view expected) {
  return bytes.size() >= offset && bytes.substr(offset).starts_with(expected);
}

// A table can start with the letters too. The header after them gives its size, below 256, in four bytes.
bool is_bmp(std::string_view bytes) { return bytes.starts_with("BM") && has_at(bytes, 15, "\0\0\0"sv); }

// RIFF also holds sound and video.
bool is_webp(std::string_view bytes) { return bytes.starts_with("RIFF") && has_at(bytes, 8, "WEBP"); }

// A table can start with "P1" too, so this takes the whole header, and a first sample where that is text.
bool is_pnm(std::string_view bytes) {
  if (!bytes.starts_with('P')) return false;
  const bool is_column_of_numbers =
      bytes.find_first_not_of("0123456789+-.eE\r\n", 1) == std::string_view::npos;
  const RE2 header(fmt::format(R"(^P(?:1{0}{0}{1}[01]|[23]{0}{0}{0}{0}|4{0}{0}{1}|[56]{0}{0}{0}{1}))",
                               R"((?:\s|\v|#[^\r\n]*[\r\n])+\d+)", R"((?:\s|\v|#[^\r\n]*[\r\n])+)"),
                   RE2::Latin1);
  return !is_column_of_numbers && RE2::PartialMatch(bytes, header);
}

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

Tensor decode_upright(std::span<const std::uint8_t> file, RunContext& context) {
  using Sequel = reference::Picture::Sequel;
  const reference::Picture picture = reference::decode_picture(file, context);
  if (picture.sequel != Sequel::None) {
    unsupported(
        "this is not one picture but {}; save each as a file, and give their folder",
        picture.sequel == Sequel::Pages ? "a TIFF file of several pages" : "an animation of several frames");
  }
  const int64_t orientation =
      orientation_in_exif(picture.exif).value_or(reference::orientation_in_xmp(picture.xmp));
  return reference::turn_upright(picture.pixels, orientation, context);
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
  context.require_memory(checked_add(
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

// The options speak of samples from 0 to 255 whatever the file's depth, so that one command suits every
// picture. Without them, integers get the samples as they are.
double scale_for(const ImageOptions& options, bool is_deep, bool to_integers) {
  const ImageOptions unset;
  if (to_integers && !options.scale && options.mean == unset.mean && options.deviation == unset.deviation)
    return 1;
  return options.scale.value_or(to_integers ? 1 : 1.0 / 255) / (is_deep ? kDeepLevelsPerLevel : 1);
}

void normalize(Tensor& samples, const ImageOptions& options, bool is_deep, bool to_integers) {
  const int64_t channels = samples.shape().back();
  const std::vector<double> mean = for_each_channel(options.mean, channels, "--mean");
  const std::vector<double> deviation = for_each_channel(options.deviation, channels, "--std");
  if (std::ranges::count(deviation, 0) > 0) invalid_input("--std cannot be 0");
  const double scale = scale_for(options, is_deep, to_integers);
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
  if (is_bmp(bytes) || is_webp(bytes) || is_pnm(bytes)) return true;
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
  Tensor pixels = decode_upright(bytes, context);
  if (!kHoldsDeepSamples.contains(input.type.element)) pixels = reference::to_8_bits(pixels, context);
  pixels = reference::to_format(std::move(pixels),
                                layout.channels == 1 ? ops::PixelFormat::Grayscale : colour, context);
  Tensor samples = resize_for(pixels, layout, options, context);
  normalize(samples, options, pixels.type() == ElementType::UInt16, kIntegers.contains(input.type.element));
  return arrange(samples, layout, rank);
}

}  // namespace sardonyx::tools
