// An open device: its memory and its queue behind one lock, and the transfers to and from the host.
// The lock is never held while the GIL is being taken, so either may be taken with or without the GIL.
#pragma once

#include "faults.hpp"
#include "stream.hpp"

#include <atomic>
#include <functional>
#include <mutex>

namespace vkops {

class Device;

// Runs between the slices of a long wait, and throws to end it.
using Interrupt = std::function<void()>;

// Set in a child process, where the parent's driver state must not be touched.
inline bool forked = false;
void require_unforked();

// What resources.py has chosen for a device.
struct Resources {
  uint32_t queue_family;
  MemoryTypes arrays, staging;
  bool budgeted, frees_when_idle;
  uint64_t max_allocation;
};

// Device memory as Python sees it.
struct Buffer {
  Buffer(std::shared_ptr<Device> device, Block *block, uint64_t size);
  Buffer(Buffer &&other) noexcept;
  ~Buffer();

  std::shared_ptr<Device> device;
  Block *block;
  uint64_t size;
  uint64_t version = 0; // grows with each program that writes to it, for autograd
  bool read_only = false;
  uint64_t maker = thread_number();
  std::shared_ptr<Doubt> doubt; // needs the device's lock
};

class Device : public std::enable_shared_from_this<Device> {
public:
  // With `poison`, new memory is filled with NaN patterns, and the bytes around it are checked after writes.
  Device(const Adapter &adapter, const std::set<std::string> &features, const Resources &resources,
         uint64_t memory_limit, bool poison);
  ~Device();

  Buffer allocate(uint64_t bytes);
  // Fills the whole buffer.
  void upload(const Buffer &buffer, const std::byte *data, uint64_t bytes, const Interrupt &interrupt);
  void download(const Buffer &buffer, uint64_t offset, std::byte *data, uint64_t bytes, const Interrupt &interrupt);
  // Waits for all queued work, then throws what went wrong in this thread's part of it.
  void synchronize(const Interrupt &interrupt);
  // Waits until the host is only a few batches ahead of the GPU.
  void throttle(const Interrupt &interrupt);
  void empty_cache(const Interrupt &interrupt);
  std::vector<std::string> take_unraised();
  std::map<std::string, uint64_t> memory_stats();
  void reset_peak();
  void set_profiling(bool on);
  std::vector<Timing> take_timings();

  // Runs `body`, which may use Vulkan, unless the device is unusable; a loss in it is remembered.
  template <class F> auto checked(F &&body) {
    require_usable();
    try {
      return body();
    } catch (const vk::SystemError &error) {
      if (error.code() == vk::Result::eErrorDeviceLost)
        lost_ = true;
      require_usable();
      throw;
    }
  }

  template <class F> auto locked(F &&body) {
    return checked([&] {
      const std::lock_guard lock(mutex_);
      try {
        return body();
      } catch (...) {
        lost_ = lost_ || stream_.failed;
        throw;
      }
    });
  }

  template <class F> auto with_stream(F &&body) {
    return locked([&] { return body(stream_); });
  }

  const std::shared_ptr<Context> context;

private:
  friend struct Buffer;
  friend class Program;

  static constexpr size_t MAX_IN_FLIGHT = 16;
  static constexpr uint32_t POISON = 0xffffffff;

  // A copy of the bytes around a buffer, taken after a kernel wrote to it.
  struct GuardCopy {
    Block *copy;
    std::string kernel;
  };

  void require_usable() const;
  void wait(uint64_t value, const Interrupt &interrupt);
  void report_faults(const Doubt *read);
  void require_range(const Buffer &buffer, uint64_t offset, uint64_t bytes) const;
  void upload_chunk(Block &block, uint64_t offset, const std::byte *data, uint64_t bytes, const Interrupt &interrupt);
  void download_chunks(Block &block, uint64_t offset, std::byte *data, uint64_t bytes, const Interrupt &interrupt);

  // These need the lock.
  Block *take_block(Allocator &pool, uint64_t bytes);
  Block *take_array_block(uint64_t bytes);
  void drain();
  void trim(Allocator &pool, bool small_too);
  uint64_t collect();
  void watch_guards(Block &block, uint64_t size, const std::string &kernel);

  std::mutex mutex_;
  std::atomic<bool> lost_ = false;
  const uint64_t guard_; // bytes kept free on each side of a buffer
  const Resources resources_;
  Allocator arrays_, internal_, staging_;
  Faults faults_;
  Block *tables_;
  Stream stream_;
  std::deque<Block *> spent_staging_; // free once the GPU has finished with them
  std::deque<GuardCopy> guard_copies_;
  std::string overrun_;
};

} // namespace vkops
