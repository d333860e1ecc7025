#include "allocator.hpp"

#include <algorithm>

namespace vkops {
namespace {

constexpr uint64_t MIB = 1 << 20;
constexpr uint64_t SMALL_REQUEST = MIB, SMALL_SLAB = 4 * MIB, LARGE_SLAB = 32 * MIB;
// Lavapipe 26 reads one step past the end of a loop (shaders/lib/prelude.glsl tells why), so on a CPU this much memory
// follows each slab.
constexpr uint64_t OVERREAD = 64 << 10;

uint64_t round_up(uint64_t value, uint64_t step) { return (value + step - 1) / step * step; }

uint64_t block_size(uint64_t bytes) { return round_up(std::max<uint64_t>(bytes, 1), Allocator::ALIGNMENT); }

// Sizes go up in steps of at most an eighth, so that slowly growing requests reuse a slab.
uint64_t roomy_slab_size(uint64_t size) {
  if (size <= SMALL_REQUEST)
    return SMALL_SLAB;
  uint64_t step = MIB;
  while (step * 16 <= size)
    step *= 2;
  return std::max(LARGE_SLAB, round_up(size, step));
}

} // namespace

void Block::flush() const {
  if (!slab->coherent)
    slab->memory.getOwner().flushMappedMemoryRanges(vk::MappedMemoryRange(*slab->memory, offset, size));
}

void Block::invalidate() const {
  if (!slab->coherent)
    slab->memory.getOwner().invalidateMappedMemoryRanges(vk::MappedMemoryRange(*slab->memory, offset, size));
}

Allocator::Allocator(std::shared_ptr<Context> context, MemoryTypes types, uint64_t most, bool budgeted)
    : limit(most), context_(std::move(context)), types_(std::move(types)), budgeted_(budgeted) {}

Allocator::~Allocator() {
  for (auto &blocks : free_)
    for (Block *block : blocks)
      delete block;
}

bool Allocator::is_small(uint64_t bytes) { return bytes <= SMALL_REQUEST; }

Block *Allocator::reuse(uint64_t bytes) {
  Block wanted{nullptr, 0, block_size(bytes)};
  auto &blocks = free_[is_small(bytes)];
  const auto found = blocks.lower_bound(&wanted);
  if (found == blocks.end())
    return nullptr;
  Block *block = *found;
  blocks.erase(found);
  return take(block, wanted.size);
}

Block *Allocator::grow(uint64_t bytes, bool tight) {
  const uint64_t size = block_size(bytes);
  const uint64_t slab_size = tight ? size : roomy_slab_size(size);
  if (reserved + slab_size > limit || slab_size > context_->adapter.limits.at("max_allocation"))
    return nullptr;
  auto slab = make_slab(slab_size, is_small(bytes));
  if (!slab)
    return nullptr;
  reserved += slab_size;
  reserved_in_[slab->heap] += slab_size;
  slabs_.push_back(std::move(*slab));
  return take(new Block{&slabs_.back(), 0, slab_size}, size);
}

void Allocator::release(Block *block) {
  in_use -= block->size;
  block->free = true;
  auto &blocks = free_[block->slab->small];
  if (block->after && block->after->free) {
    blocks.erase(block->after);
    absorb_next(block);
  }
  if (block->before && block->before->free) {
    block = block->before;
    blocks.erase(block);
    absorb_next(block);
  }
  blocks.insert(block);
}

bool Allocator::has_empty_slab(bool small_too) const {
  const auto is_whole = [](const Block *block) { return block->size == block->slab->size; };
  return std::any_of(free_[0].begin(), free_[0].end(), is_whole) ||
         (small_too && std::any_of(free_[1].begin(), free_[1].end(), is_whole));
}

void Allocator::trim(uint64_t completed, bool small_too) {
  for (int small = 0; small <= int(small_too); small++)
    for (auto it = free_[small].begin(); it != free_[small].end();) {
      Block *block = *it;
      if (block->size < block->slab->size || block->last_use > completed) {
        ++it;
        continue;
      }
      it = free_[small].erase(it);
      reserved -= block->size;
      reserved_in_[block->slab->heap] -= block->size;
      slabs_.remove_if([block](const Slab &slab) { return &slab == block->slab; });
      delete block;
    }
}

// Drivers overcommit. MoltenVK then loses the device when a batch runs out of memory (MVKQueue.mm).
uint64_t Allocator::room(const std::vector<Heap> &heaps, uint32_t heap) const {
  const auto [size, budget, usage] = heaps[heap];
  // The driver's estimate may lag behind what was just allocated.
  return budgeted_ ? budget - std::min(budget, std::max(usage, reserved_in_[heap])) : size;
}

uint64_t Allocator::budget() const {
  const auto heaps = context_->adapter.heaps();
  std::set<uint32_t> counted;
  uint64_t total = reserved;
  for (const auto &[type, mapped] : types_)
    if (const uint32_t heap = std::get<1>(context_->adapter.memory_types.at(type)); counted.insert(heap).second)
      total += room(heaps, heap);
  return total;
}

std::optional<Slab> Allocator::make_slab(uint64_t size, bool small) const {
  using Usage = vk::BufferUsageFlagBits;
  const vk::Device device = *context_->device;
  const auto heaps = context_->adapter.heaps();
  std::set<uint32_t> tried;
  for (const auto &[type, mapped] : types_) {
    const auto [flags, heap] = context_->adapter.memory_types.at(type);
    if (tried.count(heap))
      continue;
    try {
      Slab slab{{}, {}, 0, size, heap, nullptr, bool(flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT), small};
      slab.buffer = device.createBufferUnique(vk::BufferCreateInfo(
          {}, size, Usage::eStorageBuffer | Usage::eShaderDeviceAddress | Usage::eTransferSrc | Usage::eTransferDst));
      const auto needs = device.getBufferMemoryRequirements(*slab.buffer);
      if (!(needs.memoryTypeBits >> type & 1) || needs.size > room(heaps, heap))
        continue;
      const vk::MemoryAllocateFlagsInfo addressable(vk::MemoryAllocateFlagBits::eDeviceAddress);
      const uint64_t bytes = needs.size + (context_->adapter.kind == "cpu" ? OVERREAD : 0);
      slab.memory = device.allocateMemoryUnique(vk::MemoryAllocateInfo(bytes, type).setPNext(&addressable));
      device.bindBufferMemory(*slab.buffer, *slab.memory, 0);
      slab.address = device.getBufferAddress(vk::BufferDeviceAddressInfo(*slab.buffer));
      if (mapped)
        slab.mapped = static_cast<std::byte *>(device.mapMemory(*slab.memory, 0, VK_WHOLE_SIZE));
      return slab;
    } catch (const vk::OutOfDeviceMemoryError &) {
    } catch (const vk::OutOfHostMemoryError &) {
    }
    tried.insert(heap);
  }
  return std::nullopt;
}

Block *Allocator::take(Block *block, uint64_t size) {
  if (block->size > size) {
    auto *rest =
        new Block{block->slab, block->offset + size, block->size - size, block->last_use, true, block, block->after};
    if (rest->after)
      rest->after->before = rest;
    block->after = rest;
    block->size = size;
    free_[block->slab->small].insert(rest);
  }
  block->free = false;
  in_use += size;
  peak = std::max(peak, in_use);
  return block;
}

void Allocator::absorb_next(Block *block) {
  const std::unique_ptr<Block> next(block->after);
  block->size += next->size;
  block->last_use = std::max(block->last_use, next->last_use);
  block->after = next->after;
  if (block->after)
    block->after->before = block;
}

} // namespace vkops
