// Pipelines, and the threads that make them. Drivers take up to seconds for one, and can make many at once.
#pragma once

#include "context.hpp"

#include <atomic>
#include <chrono>

namespace vkops {

class Pipeline : public std::enable_shared_from_this<Pipeline> {
public:
  struct Source {
    std::vector<uint32_t> spirv, constants;
    uint32_t subgroup_size = 0;
    std::string cache; // what take_cache() gave for the same source in another process, or nothing
  };

  Pipeline(std::shared_ptr<Context> context, std::string name, Source source);

  // Queues the making of it, and returns at once.
  void start();
  // Whether it is made, after waiting at most this long. A failure is thrown once; the next wait tries again.
  bool wait(std::chrono::duration<double> timeout);
  // Takes it off the queue and forgets a failure, for a caller that has stopped waiting.
  void abandon();
  // The driver's cache data for a pipeline that was made without any. Only the first call gets it.
  std::string take_cache();
  // For Py_AtExit: lets the driver finish the pipelines that it has begun, and starts no others.
  static void stop_threads();

  const std::shared_ptr<Context> context;
  const std::string name;
  const size_t fingerprint; // a hash of its code, constants and subgroup size
  std::atomic<bool> ready = false; // a wait has seen it made, so it may be launched
  kp::Algorithm algorithm;

private:
  enum class State { idle, queued, making, made, failed };
  struct Pool;

  void enqueue(); // needs the pool's lock
  std::exception_ptr make();

  // The thread that is making the pipeline owns `source_`. The rest need the pool's lock.
  Source source_;
  State state_ = State::idle;
  bool wanted_ = false; // whether a failure of this attempt is to be thrown
  std::exception_ptr failure_;
};

} // namespace vkops
