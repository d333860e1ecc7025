// Copies between host and device. One thread's memcpy is several times slower than the bus, so a large
// copy is cut into chunks that several threads move through staging memory while the GPU moves others.
#include "device.hpp"

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>

namespace vkops {
namespace {

constexpr uint64_t CHUNK_BYTES = 4 << 20;
constexpr uint64_t MAX_THREADS = 8;
// A copy of a few chunks is cut finer, into multiples of this, so that every thread has work.
constexpr uint64_t FINEST_BYTES = 256 << 10;
constexpr uint64_t CHUNKS_PER_THREAD = 2;
// Uploads wait for the GPU once this much staging memory is queued.
constexpr uint64_t MAX_STAGED_BYTES = 96 << 20;

// Calls move(start, length, interrupt) for every chunk. Only the calling thread can be interrupted.
template <class F> void for_each_chunk(uint64_t bytes, const Interrupt &interrupt, F &&move) {
  if (bytes <= CHUNK_BYTES)
    return move(0, bytes, interrupt);
  static const uint64_t threads = std::clamp<uint64_t>(std::thread::hardware_concurrency(), 1, MAX_THREADS);
  const uint64_t chunk =
      std::min(CHUNK_BYTES, (bytes / (threads * CHUNKS_PER_THREAD * FINEST_BYTES) + 1) * FINEST_BYTES);
  std::atomic<uint64_t> next = 0;
  const auto work = [&](const Interrupt &check) {
    try {
      for (uint64_t start; (start = next.fetch_add(chunk)) < bytes;)
        move(start, std::min(chunk, bytes - start), check);
    } catch (...) {
      next = bytes;
      throw;
    }
  };
  std::vector<std::future<void>> helpers;
  for (uint64_t i = 1; i < threads; i++)
    helpers.push_back(std::async(std::launch::async, work, Interrupt()));
  work(interrupt);
  for (auto &helper : helpers)
    helper.get();
}

} // namespace

void Device::require_range(const Buffer &buffer, uint64_t offset, uint64_t bytes) const {
  require_usable();
  if (buffer.device.get() != this || offset > buffer.size || bytes > buffer.size - offset)
    throw std::invalid_argument("the range lies outside its buffer");
}

void Device::upload(const Buffer &buffer, uint64_t offset, const std::byte *data, uint64_t bytes,
                    const Interrupt &interrupt) {
  require_range(buffer, offset, bytes);
  if (bytes == 0)
    return;
  Block &block = *buffer.block;
  offset += guard_;
  // Helper threads cannot be interrupted, so they never wait behind earlier work.
  if (bytes > CHUNK_BYTES)
    wait(locked([&] { return stream_.flush(); }), interrupt);
  // Memory that the GPU may still use, a recycled block included, is written through the queue.
  const bool direct = block.slab->mapped && locked([&] { return block.last_use <= collect(); });
  for_each_chunk(bytes, interrupt, [&](uint64_t start, uint64_t length, const Interrupt &check) {
    if (direct)
      std::memcpy(block.mapped() + offset + start, data + start, length);
    else
      upload_chunk(block, offset + start, data + start, length, check);
  });
}

void Device::upload_chunk(Block &block, uint64_t offset, const std::byte *data, uint64_t bytes,
                          const Interrupt &interrupt) {
  const uint64_t oldest = locked([&]() -> uint64_t {
    collect();
    if (spent_staging_.empty() || (staging_.in_use < MAX_STAGED_BYTES && stream_.in_flight() < MAX_IN_FLIGHT))
      return 0;
    stream_.flush();
    return spent_staging_.front()->last_use;
  });
  if (oldest)
    wait(oldest, interrupt);
  Block *staged = locked([&] { return take_block(staging_, bytes); });
  std::memcpy(staged->mapped(), data, bytes);
  locked([&] {
    spent_staging_.push_back(staged);
    stream_.copy(*staged, 0, block, offset, bytes);
    stream_.flush_if_due();
  });
}

void Device::download(const Buffer &buffer, uint64_t offset, std::byte *data, uint64_t bytes,
                      const Interrupt &interrupt) {
  require_range(buffer, offset, bytes);
  Block &block = *buffer.block;
  offset += guard_;
  if (block.slab->mapped || bytes > CHUNK_BYTES || bytes == 0)
    wait(locked([&] { return stream_.flush(); }), interrupt);
  if (bytes)
    for_each_chunk(bytes, interrupt, [&](uint64_t start, uint64_t length, const Interrupt &check) {
      if (block.slab->mapped)
        std::memcpy(data + start, block.mapped() + offset + start, length);
      else
        download_chunk(block, offset + start, data + start, length, check);
    });
  report_faults();
}

void Device::download_chunk(Block &block, uint64_t offset, std::byte *data, uint64_t bytes,
                            const Interrupt &interrupt) {
  const auto give_back = [this](Block *staged) {
    const std::lock_guard lock(mutex_);
    spent_staging_.push_back(staged);
  };
  const std::unique_ptr<Block, decltype(give_back)> staged(locked([&] {
                                                             collect();
                                                             return take_block(staging_, bytes);
                                                           }),
                                                           give_back);
  wait(locked([&] {
         stream_.copy(block, offset, *staged, 0, bytes);
         return stream_.flush();
       }),
       interrupt);
  std::memcpy(data, staged->mapped(), bytes);
}

} // namespace vkops
