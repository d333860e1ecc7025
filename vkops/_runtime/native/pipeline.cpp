#include "pipeline.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace vkops {

// One thread for each core at most, started as the queue asks for them. None ever takes the GIL.
struct Pipeline::Pool {
  // Each holds a compiler's memory.
  static constexpr unsigned MAX_THREADS = 32;

  // Never destroyed: a forked child inherits it without its threads.
  static Pool &get() {
    static Pool &pool = *new Pool;
    return pool;
  }

  void grow() {
    const unsigned most = std::clamp(std::thread::hardware_concurrency(), 1u, MAX_THREADS);
    if (stopping || threads.size() >= most || threads.size() > busy + queue.size())
      return;
    try {
      threads.emplace_back([this] { work(); });
    } catch (const std::system_error &) {
      if (threads.empty())
        throw;
    }
  }

  void work() {
    while (const auto pipeline = take()) {
      const std::exception_ptr failure = pipeline->make();
      const std::lock_guard lock(mutex);
      pipeline->failure_ = failure;
      pipeline->state_ = !failure ? State::made : pipeline->wanted_ ? State::failed : State::idle;
      busy--;
      finished.notify_all();
    }
  }

  std::shared_ptr<Pipeline> take() {
    std::unique_lock lock(mutex);
    queued.wait(lock, [this] { return stopping || !queue.empty(); });
    if (stopping)
      return nullptr;
    auto pipeline = std::move(queue.front());
    queue.pop_front();
    pipeline->state_ = State::making;
    busy++;
    return pipeline;
  }

  std::mutex mutex;
  std::condition_variable queued, finished;
  std::deque<std::shared_ptr<Pipeline>> queue;
  std::vector<std::thread> threads;
  size_t busy = 0;
  bool stopping = false;
};

static size_t fingerprint_of(const Pipeline::Source &source) {
  std::u32string words(source.spirv.begin(), source.spirv.end());
  words.append(source.constants.begin(), source.constants.end()).push_back(source.subgroup_size);
  return std::hash<std::u32string>()(words);
}

Pipeline::Pipeline(std::shared_ptr<Context> owner, std::string label, Source source)
    : context(std::move(owner)), name(std::move(label)), fingerprint(fingerprint_of(source)),
      algorithm(context->device), source_(std::move(source)) {}

void Pipeline::enqueue() {
  if (state_ != State::idle)
    return;
  wanted_ = true;
  Pool &pool = Pool::get();
  pool.grow();
  pool.queue.push_back(shared_from_this());
  state_ = State::queued;
  pool.queued.notify_one();
}

std::exception_ptr Pipeline::make() {
  PipelineOptions options{source_.subgroup_size, std::exchange(source_.cache, {})};
  try {
    in_kompute("creating a pipeline", [&] {
      const PipelineOptions::Scope scope(options);
      algorithm.rebuild({context->placeholder}, source_.spirv, {1, 1, 1}, source_.constants,
                        std::vector<uint32_t>(PUSH_BYTES / 4));
    });
  } catch (...) {
    algorithm.destroy();
    return std::current_exception();
  }
  source_ = {{}, {}, 0, std::move(options.new_cache)};
  return nullptr;
}

void Pipeline::start() {
  const std::lock_guard lock(Pool::get().mutex);
  enqueue();
}

bool Pipeline::wait(std::chrono::duration<double> timeout) {
  Pool &pool = Pool::get();
  std::unique_lock lock(pool.mutex);
  enqueue();
  pool.finished.wait_for(lock, timeout, [this] { return state_ != State::queued && state_ != State::making; });
  if (state_ == State::failed) {
    state_ = State::idle;
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
  return ready = state_ == State::made;
}

void Pipeline::abandon() {
  Pool &pool = Pool::get();
  const std::lock_guard lock(pool.mutex);
  wanted_ = false;
  if (state_ == State::queued)
    pool.queue.erase(std::find(pool.queue.begin(), pool.queue.end(), shared_from_this()));
  if (state_ == State::queued || state_ == State::failed)
    state_ = State::idle;
}

std::string Pipeline::take_cache() {
  const std::lock_guard lock(Pool::get().mutex);
  return state_ == State::made ? std::exchange(source_.cache, {}) : std::string();
}

void Pipeline::stop_threads() {
  Pool &pool = Pool::get();
  {
    const std::lock_guard lock(pool.mutex);
    pool.stopping = true;
  }
  pool.queued.notify_all();
  for (std::thread &thread : pool.threads)
    thread.join();
  pool.threads.clear();
}

} // namespace vkops
