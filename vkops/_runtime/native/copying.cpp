#include "copying.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>

namespace vkops {
namespace {

constexpr unsigned MAX_THREADS = 8;
constexpr uint64_t MIN_PIECE_BYTES = 256 << 10;
// A copy of up to this many bytes ends before a helper could wake.
constexpr uint64_t LONE_BYTES = 1 << 20;

// Helpers sleep between copies, since starting them takes as long as copying several megabytes.
class Crew {
public:
  Crew() {
    for (unsigned i = 1; i < std::min(std::thread::hardware_concurrency(), MAX_THREADS); i++)
      std::thread([this] { help(); }).detach();
  }

  void copy(std::byte *to, const std::byte *from, uint64_t bytes) {
    Job job{to, from, bytes};
    std::unique_lock lock(mutex_);
    newest_ = &job;
    posted_.notify_all();
    while (job.taken < job.bytes)
      copy_piece(job, lock);
    ended_.wait(lock, [&] { return job.copied == job.bytes; });
  }

private:
  struct Job {
    std::byte *to;
    const std::byte *from;
    uint64_t bytes, taken = 0, copied = 0;
  };

  void help() {
    for (std::unique_lock lock(mutex_);; copy_piece(*newest_, lock))
      posted_.wait(lock, [this] { return newest_ != nullptr; });
  }

  void copy_piece(Job &job, std::unique_lock<std::mutex> &lock) {
    const uint64_t piece = std::max(MIN_PIECE_BYTES, job.bytes / MAX_THREADS + 1);
    const uint64_t start = job.taken, length = std::min(piece, job.bytes - start);
    job.taken += length;
    if (job.taken == job.bytes && newest_ == &job)
      newest_ = nullptr;
    lock.unlock();
    std::memcpy(job.to + start, job.from + start, length);
    lock.lock();
    job.copied += length;
    if (job.copied == job.bytes)
      ended_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable posted_, ended_;
  Job *newest_ = nullptr; // if it has pieces left
};

} // namespace

void copy_in_parallel(std::byte *to, const std::byte *from, uint64_t bytes) {
  if (bytes <= LONE_BYTES) {
    std::memcpy(to, from, bytes);
    return;
  }
  // Never destroyed, since its threads last as long as the process.
  static Crew &crew = *new Crew;
  crew.copy(to, from, bytes);
}

} // namespace vkops
