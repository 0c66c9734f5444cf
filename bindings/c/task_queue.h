#pragma once

#include <unistd.h>

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace sardonyx::c_api {

/// Runs tasks in order, on a thread that exists only while there are any. A task may destroy the queue.
class TaskQueue {
 public:
  /// The task must not throw.
  void push(std::function<void()> task) {
    const std::scoped_lock lock(state_->mutex);
    if (state_->serving_process != getpid()) {
      state_->tasks.clear();  // After a fork these are the parent's, and its thread is not here.
      std::thread(serve, state_).detach();
      state_->serving_process = getpid();
    }
    state_->tasks.push_back(std::move(task));
  }

 private:
  struct State {
    std::mutex mutex;
    std::deque<std::function<void()>> tasks;
    pid_t serving_process = 0;
  };

  static std::function<void()> next(State& state) {
    const std::scoped_lock lock(state.mutex);
    if (state.tasks.empty()) {
      state.serving_process = 0;
      return {};
    }
    std::function<void()> task = std::move(state.tasks.front());
    state.tasks.pop_front();
    return task;
  }

  static void serve(const std::shared_ptr<State>& state) {
    while (const std::function<void()> task = next(*state)) task();
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace sardonyx::c_api
