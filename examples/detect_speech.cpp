// Says when someone speaks in a stream of sound, with Silero's voice detector:
//
//   sox talk.wav -t raw -r 16000 -c 1 -e signed -b 16 - | detect_speech silero_vad.onnx
//
// The model hears 32 ms at a time, and remembers the rest in a recurrent state that the session keeps.
#include <sardonyx/sardonyx.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <optional>
#include <stdexcept>

namespace {

constexpr std::int64_t kRate = 16000, kChunk = 512, kOverlap = 64;
// Speech starts above the first and ends below the second, so that a wavering score does not cut it up.
constexpr float kStart = 0.5F, kEnd = 0.35F;

void report(std::int64_t first, std::int64_t end) {
  std::cout << "speech from " << first * 1000 / kRate << " to " << end * 1000 / kRate << " ms\n"
            << std::flush;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: detect_speech MODEL < SAMPLES");
  auto session =
      sardonyx::Model::load(argv[1]).compile({.threads = 1}).session({.state = {{"stateN", "state"}}});
  const sardonyx::Tensor rate({}, std::vector{kRate});

  std::array<std::int16_t, kChunk> samples{};
  std::array<float, kOverlap + kChunk> window{};
  std::optional<std::int64_t> start;
  std::int64_t now = 0;
  for (; std::cin.read(reinterpret_cast<char*>(samples.data()), sizeof samples); now += kChunk) {
    std::shift_left(window.begin(), window.end(), kChunk);
    std::ranges::transform(samples, window.begin() + kOverlap, [](float sample) { return sample / 32768; });
    const sardonyx::Outputs outputs = session.run(
        {{"input", sardonyx::TensorView(std::span(window), {1, std::ssize(window)})}, {"sr", rate}});
    const float score = outputs["output"].data<float>().front();
    if (!start && score > kStart) start = now;
    if (start && score < kEnd) {
      report(*start, now);
      start.reset();
    }
  }
  if (start) report(*start, now);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
