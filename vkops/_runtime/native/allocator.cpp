#include "allocator.hpp"

#include <algorithm>

namespace vkops {
namespace {

constexpr uint64_t MIB = 1 << 20;
constexpr uint64_t SMALL_REQUEST = MIB, SMALL_SLAB = 4 * MIB, LARGE_SLAB = 32 * MIB;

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

Allocator::Allocator(std::shared_ptr<Context> context, std::vector<vk::MemoryPropertyFlags> preferences, uint64_t most)
    : limit(most), context_(std::move(context)), preferences_(std::move(preferences)) {}

Allocator::~Allocator() {
  for (auto &blocks : free_)
    for (Block *block : blocks)
      delete block;
}

Block *Allocator::reuse(uint64_t bytes) {
  Block wanted{nullptr, 0, block_size(bytes)};
  auto &blocks = free_[wanted.size <= SMALL_REQUEST];
  const auto found = blocks.lower_bound(&wanted);
  if (found == blocks.end())
    return nullptr;
  Block *block = *found;
  blocks.erase(found);
  return take(block, wanted.size);
}

Block *Allocator::grow(uint64_t bytes, bool tight, uint64_t completed) {
  const uint64_t size = block_size(bytes);
  const bool small = size <= SMALL_REQUEST;
  // Every empty large slab has just proved too short, and the new one can do its work.
  if (!small)
    trim(completed, false);
  const uint64_t slab_size = tight ? size : roomy_slab_size(size);
  if (reserved + slab_size > limit || slab_size > context_->adapter.limits.at("max_allocation"))
    return nullptr;
  try {
    slabs_.push_back(make_slab(slab_size, small));
  } catch (const vk::OutOfDeviceMemoryError &) {
    return nullptr;
  } catch (const vk::OutOfHostMemoryError &) {
    return nullptr;
  }
  reserved += slab_size;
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
      slabs_.remove_if([block](const Slab &slab) { return &slab == block->slab; });
      delete block;
    }
}

Slab Allocator::make_slab(uint64_t size, bool small) const {
  using Usage = vk::BufferUsageFlagBits;
  const vk::Device device = *context_->device;
  Slab slab;
  slab.size = size;
  slab.small = small;
  slab.buffer = device.createBufferUnique(vk::BufferCreateInfo(
      {}, size, Usage::eStorageBuffer | Usage::eShaderDeviceAddress | Usage::eTransferSrc | Usage::eTransferDst));
  const auto needs = device.getBufferMemoryRequirements(*slab.buffer);
  const auto offered = context_->physical->getMemoryProperties();
  for (const auto wanted : preferences_)
    for (uint32_t type = 0; type < offered.memoryTypeCount; type++) {
      if (!(needs.memoryTypeBits >> type & 1) || (offered.memoryTypes[type].propertyFlags & wanted) != wanted)
        continue;
      const vk::MemoryAllocateFlagsInfo flags(vk::MemoryAllocateFlagBits::eDeviceAddress);
      slab.memory = device.allocateMemoryUnique(vk::MemoryAllocateInfo(needs.size, type).setPNext(&flags));
      device.bindBufferMemory(*slab.buffer, *slab.memory, 0);
      slab.address = device.getBufferAddress(vk::BufferDeviceAddressInfo(*slab.buffer));
      if (wanted & vk::MemoryPropertyFlagBits::eHostVisible)
        slab.mapped = static_cast<std::byte *>(device.mapMemory(*slab.memory, 0, VK_WHOLE_SIZE));
      return slab;
    }
  throw vk::FeatureNotPresentError("the device has no suitable memory type");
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
