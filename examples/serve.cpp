// Serves requests for the digit classifier from several threads, with one copy of the weights:
//
//   serve digits/digits.onnx
#include <sardonyx/sardonyx.h>

#include <future>
#include <iostream>
#include <stdexcept>

namespace {

constexpr int kWorkers = 4;
constexpr int kRequests = 100;
constexpr std::int64_t kLargestBatch = 8;

// Each worker has a session and buffers of its own, so a request allocates no tensor.
std::int64_t serve(const sardonyx::Program& program) {
  auto session = program.session();
  const std::vector<float> pixels(kLargestBatch * 8 * 8, 0.5F);
  std::vector<float> probabilities(kLargestBatch * 10);
  const sardonyx::RunOptions options{.buffers = {{"probabilities", std::span(probabilities)}}};

  std::int64_t images = 0;
  for (int request = 0; request < kRequests; ++request) {
    const std::int64_t batch = 1 + request % kLargestBatch;
    const std::span<const float> request_pixels(pixels.data(), batch * 8 * 8);
    const sardonyx::TensorView image(request_pixels, {batch, 1, 8, 8});
    images += session.run({{"image", image}}, options)["probabilities"].shape().front();
  }
  return images;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: serve MODEL");
  // The workers already fill the cores, so each run keeps to its own thread.
  const auto program = sardonyx::Model::load(argv[1]).compile({.threads = 1});

  std::vector<std::future<std::int64_t>> workers(kWorkers);
  for (auto& worker : workers) worker = std::async(std::launch::async, serve, program);
  for (auto& worker : workers) {
    const std::int64_t images = worker.get();
    std::cout << kRequests << " requests, " << images << " images\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
