// A caching allocator: best fit within large slabs, which are split on demand and merged on release.
// Not thread-safe; Device holds the lock.
#pragma once

#include "context.hpp"

#include <list>
#include <optional>

namespace vkops {

// A memory type by its index, and whether the host maps it.
using MemoryTypes = std::vector<std::tuple<uint32_t, bool>>;

struct Slab {
  vk::UniqueDeviceMemory memory;
  vk::UniqueBuffer buffer;
  uint64_t address = 0, size = 0;
  uint32_t heap = 0;
  std::byte *mapped = nullptr;
  bool coherent = true;
  bool small = false; // small requests have slabs of their own, so that they pin no large one
};

struct Block {
  Slab *slab;
  uint64_t offset, size;
  uint64_t last_use = 0; // timeline value of the last batch that touched these bytes
  bool free = true;
  Block *before = nullptr, *after = nullptr;

  uint64_t address() const { return slab->address + offset; }
  std::byte *mapped() const { return slab->mapped + offset; }
  // Memory that is not coherent needs the one after the host writes it, and the other before the host reads it.
  void flush() const;
  void invalidate() const;
};

class Allocator {
public:
  // No device has a larger nonCoherentAtomSize, so a block is flushed apart from its neighbours.
  static constexpr uint64_t ALIGNMENT = 256;

  // A slab has the first of `types` whose heap has room: within its budget if `budgeted`, or else its size.
  Allocator(std::shared_ptr<Context> context, MemoryTypes types, uint64_t limit = UINT64_MAX, bool budgeted = false);
  Allocator(const Allocator &) = delete;
  ~Allocator();

  // A cached block, or null. The GPU may still be using it: the queue orders reuse, the host must wait.
  Block *reuse(uint64_t bytes);
  // A block of a new slab, or null if memory is short. A tight slab has no room to spare.
  Block *grow(uint64_t bytes, bool tight);
  void release(Block *block);
  static bool is_small(uint64_t bytes);
  bool has_empty_slab(bool small_too) const;
  // Returns to the driver the empty slabs that no batch after `completed` uses.
  void trim(uint64_t completed, bool small_too);
  // The most that the heaps would let it reserve now.
  uint64_t budget() const;

  uint64_t in_use = 0, peak = 0, reserved = 0;
  const uint64_t limit;

private:
  struct BestFit {
    bool operator()(const Block *a, const Block *b) const {
      return std::tie(a->size, a->slab, a->offset) < std::tie(b->size, b->slab, b->offset);
    }
  };

  uint64_t room(const std::vector<Heap> &heaps, uint32_t heap) const;
  std::optional<Slab> make_slab(uint64_t size, bool small) const;
  Block *take(Block *block, uint64_t size);
  void absorb_next(Block *block);

  std::shared_ptr<Context> context_;
  MemoryTypes types_;
  bool budgeted_;
  uint64_t reserved_in_[VK_MAX_MEMORY_HEAPS] = {};
  std::list<Slab> slabs_;
  std::set<Block *, BestFit> free_[2]; // indexed by Slab::small
};

} // namespace vkops
