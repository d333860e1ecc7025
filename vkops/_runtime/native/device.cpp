#include "device.hpp"

#include <algorithm>
#include <chrono>

namespace vkops {
namespace {

using namespace std::chrono_literals;

// Blocking in the driver wakes up late, so short waits spin.
constexpr auto SPIN_TIME = 2ms;
constexpr uint64_t WAIT_SLICE_NS = 50'000'000;

Block *first_block(Allocator &pool, uint64_t bytes) {
  Block *block = pool.grow(bytes, true);
  if (!block)
    throw OutOfMemory("out of memory while opening the device");
  return block;
}

} // namespace

Buffer::Buffer(std::shared_ptr<Device> owner, Block *memory, uint64_t bytes)
    : device(std::move(owner)), block(memory), size(bytes) {}

Buffer::Buffer(Buffer &&other) noexcept
    : device(std::move(other.device)), block(std::exchange(other.block, nullptr)), size(other.size), maker(other.maker),
      doubt(std::move(other.doubt)) {}

Buffer::~Buffer() {
  if (block && !forked) {
    const std::lock_guard lock(device->mutex_);
    device->arrays_.release(block);
  }
}

Device::Device(const Adapter &adapter, const std::set<std::string> &features, const Resources &resources,
               uint64_t memory_limit, bool poison)
    : context(std::make_shared<Context>(adapter, features, resources.queue_family)),
      guard_(poison ? Allocator::ALIGNMENT : 0), resources_(resources),
      arrays_(context, resources.arrays, memory_limit, resources.budgeted), internal_(context, resources.arrays),
      // Staging memory is bounded, and a device that is full must still be able to hand its arrays back.
      staging_(context, resources.staging), faults_(staging_),
      tables_(first_block(internal_, Stream::TABLE_BYTES)), stream_(context, *tables_) {}

Device::~Device() {
  internal_.release(tables_);
  for (Block *block : spent_staging_)
    staging_.release(block);
  for (const GuardCopy &guard : guard_copies_)
    staging_.release(guard.copy);
}

void require_unforked() {
  if (forked)
    throw DeviceLost("vkops cannot be used in a process forked after it started; use multiprocessing's "
                     "'spawn' or 'forkserver' start method");
}

void Device::require_usable() const {
  require_unforked();
  if (lost_)
    throw DeviceLost("the device " + context->adapter.name +
                     " was lost, and its arrays with it; restart the process to use it again");
}

void Device::drain() {
  const uint64_t all_work = stream_.flush();
  while (!stream_.reached(all_work, WAIT_SLICE_NS)) {
  }
}

void Device::trim(Allocator &pool, bool small_too) {
  if (resources_.frees_when_idle && pool.has_empty_slab(small_too))
    drain();
  pool.trim(stream_.retire(), small_too);
}

Block *Device::take_block(Allocator &pool, uint64_t bytes) {
  if (Block *block = pool.reuse(bytes))
    return block;
  // Every empty large slab has just proved too short, and the new one can do its work.
  if (!Allocator::is_small(bytes))
    trim(pool, false);
  if (Block *block = pool.grow(bytes, false))
    return block;
  drain();
  collect();
  if (Block *block = pool.reuse(bytes))
    return block;
  trim(arrays_, true);
  trim(staging_, true);
  if (Block *block = pool.grow(bytes, true))
    return block;
  const uint64_t budget = arrays_.budget();
  throw OutOfMemory(fmt::format(
      "out of memory on {}: cannot allocate {} bytes{}, with {} in use and {} reserved of {}, which {}",
      context->adapter.name, bytes, &pool == &staging_ ? " for a transfer" : "", arrays_.in_use, arrays_.reserved,
      std::min(arrays_.limit, budget),
      arrays_.limit < budget ? "VKOPS_MEMORY_LIMIT sets" : "is the device's budget for this process"));
}

Block *Device::take_array_block(uint64_t bytes) {
  if (const uint64_t most = resources_.max_allocation; bytes > most)
    throw OutOfMemory(fmt::format("an array of {} bytes is larger than the {} that {} allows for one allocation", bytes,
                                  most, context->adapter.name));
  Block *block = take_block(arrays_, bytes + 2 * guard_);
  try {
    if (guard_) {
      stream_.fill(*block, POISON);
      stream_.flush_if_due();
    }
  } catch (...) {
    arrays_.release(block);
    throw;
  }
  return block;
}

Buffer Device::allocate(uint64_t bytes) {
  return {shared_from_this(), locked([&] { return take_array_block(bytes); }), bytes};
}

void Device::watch_guards(Block &block, uint64_t size, const std::string &kernel) {
  Block *copy = take_block(staging_, 2 * guard_);
  stream_.copy(block, 0, *copy, 0, guard_);
  stream_.copy(block, guard_ + size, *copy, guard_, guard_);
  guard_copies_.push_back({copy, kernel});
}

uint64_t Device::collect() {
  const uint64_t completed = stream_.retire();
  faults_.settle(completed);
  for (; !spent_staging_.empty() && spent_staging_.front()->last_use <= completed; spent_staging_.pop_front())
    staging_.release(spent_staging_.front());
  for (; !guard_copies_.empty() && guard_copies_.front().copy->last_use <= completed; guard_copies_.pop_front()) {
    const auto &[copy, kernel] = guard_copies_.front();
    copy->invalidate();
    if (std::any_of(copy->mapped(), copy->mapped() + 2 * guard_, [](std::byte b) { return b != std::byte(POISON); }))
      overrun_ = kernel;
    staging_.release(copy);
  }
  return completed;
}

void Device::wait(uint64_t value, const Interrupt &interrupt) {
  checked([&] {
    // A CPU driver needs the core that spinning would take.
    if (context->adapter.kind != "cpu")
      for (const auto end = std::chrono::steady_clock::now() + SPIN_TIME; std::chrono::steady_clock::now() < end;)
        if (stream_.reached(value, 0))
          return;
    while (!stream_.reached(value, WAIT_SLICE_NS))
      if (interrupt)
        interrupt();
  });
}

void Device::report_faults(const Doubt *read) {
  locked([&] {
    collect();
    if (const auto messages = take_validation_messages(); !messages.empty())
      throw std::runtime_error("Vulkan validation: " + messages.front());
    if (!overrun_.empty())
      throw std::runtime_error("kernel " + std::exchange(overrun_, {}) + " wrote outside its array");
    faults_.raise(read);
  });
}

void Device::synchronize(const Interrupt &interrupt) {
  wait(locked([&] { return stream_.flush(); }), interrupt);
  report_faults(nullptr);
}

std::vector<std::string> Device::take_unraised() {
  return locked([&] { return faults_.take_unraised(); });
}

void Device::throttle(const Interrupt &interrupt) {
  const uint64_t value = locked([&] {
    collect();
    return stream_.in_flight() > MAX_IN_FLIGHT / 2 ? stream_.open_value() - MAX_IN_FLIGHT / 2 : 0;
  });
  wait(value, interrupt);
  locked([&] { return collect(); });
}

void Device::empty_cache(const Interrupt &interrupt) {
  wait(locked([&] { return stream_.flush(); }), interrupt);
  locked([&] {
    collect();
    trim(arrays_, true);
    trim(staging_, true);
  });
}

std::map<std::string, uint64_t> Device::memory_stats() {
  return locked([&] {
    return std::map<std::string, uint64_t>{{"in_use", arrays_.in_use},
                                           {"peak_in_use", arrays_.peak},
                                           {"reserved", arrays_.reserved},
                                           {"staging", staging_.reserved}};
  });
}

void Device::reset_peak() {
  locked([&] { arrays_.peak = arrays_.in_use; });
}

void Device::set_profiling(bool on) {
  locked([&] {
    stream_.flush();
    stream_.profiling = on;
  });
}

std::vector<Timing> Device::take_timings() {
  return locked([&] { return std::exchange(stream_.timings, {}); });
}

} // namespace vkops
