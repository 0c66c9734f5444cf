#include "support.h"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>
#include <cstring>
#include <random>
#include <stdexcept>

namespace host {

using namespace sardonyx;
using std::to_string;

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

void require_same(const Floats& found, const Floats& wanted, const std::string& when, float tolerance) {
  require(found.size() == wanted.size(), when + ", the output has another size");
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < found.size(); ++i) wrong += std::abs(found[i] - wanted[i]) <= tolerance ? 0 : 1;
  require(wrong == 0, when + ", " + to_string(wrong) + " of " + to_string(found.size()) + " numbers differ");
}

std::string read_all(std::FILE* stream) {
  std::string text;
  for (int letter = 0; (letter = std::fgetc(stream)) != EOF;) text += static_cast<char>(letter);
  return text;
}

std::string fault_in_child(unsigned seconds, const std::function<void()>& body) {
  std::array<int, 2> ends{};
  require(pipe(ends.data()) == 0, "cannot make a pipe");
  const pid_t child = fork();
  require(child >= 0, "cannot fork");
  if (child == 0) {
    alarm(seconds);
    try {
      body();
    } catch (const std::exception& error) {
      dprintf(ends[1], "%s", error.what());
    }
    std::exit(0);
  }
  close(ends[1]);
  std::FILE* stream = fdopen(ends[0], "r");
  std::string thrown = read_all(stream);
  std::fclose(stream);
  int status = 0;
  waitpid(child, &status, 0);
  if (!thrown.empty() || status == 0) return thrown;
  if (WIFEXITED(status)) return "the process exits with status " + to_string(WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM) return "no answer in " + to_string(seconds) + " s";
  return std::string("the process dies of SIG") + sigabbrev_np(WTERMSIG(status));
}

void require_in_child(unsigned seconds, const std::string& when, const std::function<void()>& body) {
  const std::string fault = fault_in_child(seconds, body);
  require(fault.empty(), when + ": " + fault);
}

Inputs image(std::int64_t side) {
  Tensor x(ElementType::Float32, {1, 3, side, side});
  std::minstd_rand random(static_cast<unsigned>(side));
  // Sixteenths in [-2, 2], which no floating-point mode rounds.
  for (float& pixel : x.mutable_data<float>()) pixel = static_cast<float>(random() % 65) / 16 - 2;
  return {{"x", x}};
}

Session open(const std::filesystem::path& model, int threads, Backend backend) {
  return Model::load(model).compile({.backend = backend, .threads = threads}).session();
}

Floats run(Session& session, const Inputs& inputs) {
  const Outputs outputs = session.run(inputs);
  const std::span<const float> y = outputs[0].data<float>();
  return {y.begin(), y.end()};
}

Floats run(Session&& session, const Inputs& inputs) { return run(session, inputs); }

}  // namespace host
