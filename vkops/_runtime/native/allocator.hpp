// A caching allocator: best fit within large slabs, which are split on demand and merged on release.
// Not thread-safe; Device holds the lock.
#pragma once

#include "context.hpp"

#include <list>

namespace vkops {

struct Slab {
  vk::UniqueDeviceMemory memory;
  vk::UniqueBuffer buffer;
  uint64_t address = 0, size = 0;
  std::byte *mapped = nullptr;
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
};

class Allocator {
public:
  static constexpr uint64_t ALIGNMENT = 256;

  // Memory has the first of `preferences` that the device offers.
  Allocator(std::shared_ptr<Context> context, std::vector<vk::MemoryPropertyFlags> preferences, uint64_t limit);
  Allocator(const Allocator &) = delete;
  ~Allocator();

  // A cached block, or null. The GPU may still be using it: the queue orders reuse, the host must wait.
  Block *reuse(uint64_t bytes);
  // A block of a new slab, or null if memory is short. A tight slab has no room to spare.
  Block *grow(uint64_t bytes, bool tight, uint64_t completed);
  void release(Block *block);
  // Returns to the driver the empty slabs that no batch after `completed` uses.
  void trim(uint64_t completed, bool small_too = true);

  uint64_t in_use = 0, peak = 0, reserved = 0;
  const uint64_t limit;

private:
  struct BestFit {
    bool operator()(const Block *a, const Block *b) const {
      return std::tie(a->size, a->slab, a->offset) < std::tie(b->size, b->slab, b->offset);
    }
  };

  Slab make_slab(uint64_t size, bool small) const;
  Block *take(Block *block, uint64_t size);
  void absorb_next(Block *block);

  std::shared_ptr<Context> context_;
  std::vector<vk::MemoryPropertyFlags> preferences_;
  std::list<Slab> slabs_;
  std::set<Block *, BestFit> free_[2]; // indexed by Slab::small
};

} // namespace vkops
