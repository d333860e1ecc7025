// Copies between host and device. They pass through staging memory in chunks, so that the host moves one
// while the GPU moves another.
#include "copying.hpp"
#include "device.hpp"

#include <algorithm>

namespace vkops {
namespace {

// A download fills new memory, whose page faults run side by side only if the threads are far apart.
constexpr uint64_t UPLOAD_CHUNK = 8 << 20, DOWNLOAD_CHUNK = 32 << 20;
// Uploads wait for the GPU once this much staging memory is queued.
constexpr uint64_t MAX_STAGED_BYTES = 96 << 20;
// Copies are of whole words. On Intel Macs, MoltenVK gives any other to a single GPU thread (MVKCmdTransfer.mm).
// Blocks are whole words too, so a copy that is rounded outwards stays within its block.
constexpr uint64_t WORD = 4;

uint64_t whole_words(uint64_t bytes) { return (bytes + WORD - 1) / WORD * WORD; }

} // namespace

void Device::require_range(const Buffer &buffer, uint64_t offset, uint64_t bytes) const {
  require_usable();
  if (buffer.device.get() != this || offset > buffer.size || bytes > buffer.size - offset)
    throw std::invalid_argument("the range lies outside its buffer");
}

void Device::upload(const Buffer &buffer, const std::byte *data, uint64_t bytes, const Interrupt &interrupt) {
  require_range(buffer, 0, bytes);
  if (bytes != buffer.size)
    throw std::invalid_argument("an upload must fill its buffer");
  if (bytes == 0)
    return;
  Block &block = *buffer.block;
  // Memory that the GPU may still use, a recycled block included, is written through the queue.
  if (block.slab->mapped && locked([&] { return block.last_use <= collect(); }))
    return copy_in_parallel(block.mapped() + guard_, data, bytes);
  for (uint64_t start = 0; start < bytes; start += UPLOAD_CHUNK)
    upload_chunk(block, guard_ + start, data + start, std::min(UPLOAD_CHUNK, bytes - start), interrupt);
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
  copy_in_parallel(staged->mapped(), data, bytes);
  // What follows the buffer's end is its guard, if anything.
  std::fill(staged->mapped() + bytes, staged->mapped() + whole_words(bytes), std::byte(POISON));
  locked([&] {
    spent_staging_.push_back(staged);
    staged->flush();
    stream_.copy(*staged, 0, block, offset, whole_words(bytes));
    stream_.flush_if_due();
  });
}

void Device::download(const Buffer &buffer, uint64_t offset, std::byte *data, uint64_t bytes,
                      const Interrupt &interrupt) {
  require_range(buffer, offset, bytes);
  Block &block = *buffer.block;
  offset += guard_;
  if (block.slab->mapped || bytes == 0)
    wait(locked([&] { return stream_.flush(); }), interrupt);
  if (bytes && block.slab->mapped)
    copy_in_parallel(data, block.mapped() + offset, bytes);
  else if (bytes)
    download_chunks(block, offset, data, bytes, interrupt);
  // Another thread may have queued a write since the wait, and the copy may have seen some of it.
  std::shared_ptr<Doubt> doubt;
  const uint64_t writes = locked([&]() -> uint64_t {
    doubt = buffer.doubt;
    if (doubt)
      collect();
    return doubt && doubt->batch ? stream_.flush() : 0;
  });
  if (writes)
    wait(writes, interrupt);
  report_faults(doubt.get());
}

void Device::download_chunks(Block &block, uint64_t offset, std::byte *data, uint64_t bytes,
                             const Interrupt &interrupt) {
  const std::function give_back = [this](Block *staged) {
    const std::lock_guard lock(mutex_);
    spent_staging_.push_back(staged);
  };
  using Staged = std::unique_ptr<Block, std::function<void(Block *)>>;
  const uint64_t skipped = offset % WORD;
  const auto length_at = [&](uint64_t start) { return std::min(DOWNLOAD_CHUNK, bytes - start); };
  const auto request = [&](uint64_t start) {
    Staged staged(nullptr, give_back);
    locked([&] {
      collect();
      const uint64_t length = whole_words(skipped + length_at(start));
      staged.reset(take_block(staging_, length));
      stream_.copy(block, offset - skipped + start, *staged, 0, length);
      stream_.flush();
    });
    return staged;
  };
  Staged next = request(0);
  for (uint64_t start = 0; start < bytes; start += DOWNLOAD_CHUNK) {
    const Staged staged =
        std::exchange(next, start + DOWNLOAD_CHUNK < bytes ? request(start + DOWNLOAD_CHUNK) : nullptr);
    wait(staged->last_use, interrupt);
    staged->invalidate();
    copy_in_parallel(data + start, staged->mapped() + skipped, length_at(start));
  }
}

} // namespace vkops
