// The portable formats: P1 and P4 are black and white, P2 and P5 grey, P3 and P6 colour. The first of each
// pair has its samples as text. "P2 2 1 15  0 15" is a black pixel beside a white one.
#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/reference/codecs/codecs.h"
#include "core/error.h"

namespace sardonyx::reference::codecs {
namespace {

bool is_digit(int c) { return '0' <= c && c <= '9'; }
bool is_space(int c) { return c == ' ' || ('\t' <= c && c <= '\r'); }

class PnmReader {
 public:
  explicit PnmReader(Bytes file) : rest_(file.subspan(1)), variant_(take_byte() - '0') {
    if (variant_ < 1 || variant_ > 6) invalid_input("it does not start with one of P1 to P6");
  }

  Picture read(RunContext& context) {
    const int64_t width = take_number(), height = take_number();
    if (!is_bitmap()) highest_ = take_number();
    if (highest_ < 1 || highest_ > 65535)
      invalid_input("its highest sample, {}, is not from 1 to 65535", highest_);
    if (!is_text() && !is_space(take_character())) invalid_input("its header does not end in white space");
    if (width * height > 8 * std::ssize(rest_)) invalid_input("it ends early");

    Tensor image = allocate_image(height, width, white_for(highest_), /*working_bytes=*/0, context);
    for (int64_t i = 0; i < height * width; ++i) {
      const std::uint16_t first = is_bitmap() ? take_bit(i % width) : take_sample();
      set_pixel(image, i,
                has_color() ? Color{first, take_sample(), take_sample()} : Color{first, first, first});
    }
    return {.pixels = image, .sequel = has_next_picture() ? Picture::Sequel::Frames : Picture::Sequel::None};
  }

 private:
  bool is_text() const { return variant_ <= 3; }
  bool is_bitmap() const { return variant_ % 3 == 1; }
  bool has_color() const { return variant_ % 3 == 0; }

  /// A stream of pictures is their files, one after another.
  bool has_next_picture() const {
    const Bytes next(std::ranges::find_if_not(rest_, is_space), rest_.end());
    return next.size() > 2 && next[0] == 'P' && is_digit(next[1]) && is_space(next[2]);
  }

  int take_byte() {
    if (rest_.empty()) invalid_input("it ends early");
    const int byte = rest_.front();
    rest_ = rest_.subspan(1);
    return byte;
  }

  /// A comment reads as the line break that ends it.
  int take_character() {
    int c = take_byte();
    if (c == '#') {
      while (c != '\n' && c != '\r') c = take_byte();
    }
    return c;
  }

  int take_first_digit() {
    int c = take_character();
    while (is_space(c)) c = take_character();
    if (!is_digit(c)) invalid_input("byte {:#04x} stands where a number should", c);
    return c - '0';
  }

  int64_t take_number() {
    int64_t number = take_first_digit();
    while (!rest_.empty() && is_digit(rest_.front())) {
      number = 10 * number + (take_byte() - '0');
      if (number > std::numeric_limits<std::int32_t>::max()) invalid_input("a number is too large");
    }
    return number;
  }

  std::uint16_t scaled(int64_t sample) const {
    if (sample > highest_) invalid_input("sample {} is above the highest, {}", sample, highest_);
    // In Pillow's arithmetic, which decides the ties.
    return std::lrint(static_cast<double>(sample) / static_cast<double>(highest_) * white_for(highest_));
  }

  std::uint16_t take_sample() {
    if (is_text()) return scaled(take_number());
    const int first = take_byte();
    return scaled(highest_ > 255 ? 256 * first + take_byte() : first);
  }

  /// A set bit is black. Each row starts a new byte.
  std::uint16_t take_bit(int64_t column) {
    if (is_text()) return kWhite - scaled(take_first_digit());
    if (column % 8 == 0) bits_ = take_byte();
    return kWhite - scaled((bits_ >> (7 - column % 8)) & 1);
  }

  Bytes rest_;
  int variant_;
  int64_t highest_ = 1;
  int bits_ = 0;
};

}  // namespace

Picture decode_pnm(Bytes file, RunContext& context) { return PnmReader(file).read(context); }

}  // namespace sardonyx::reference::codecs
