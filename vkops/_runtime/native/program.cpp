#include "program.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <tuple>

namespace vkops {
namespace {

// Launches that give up more than this take long enough for a barrier not to matter.
constexpr uint64_t MAX_HELD_BYTES = 24 << 20;
// A launch of less work than this is cut into far fewer pieces than the queue holds.
constexpr Work LONG_WORK{1ull << 36, 1ull << 28};
// Made-up addresses this far apart keep any two slots from overlapping.
constexpr int SLOT_ADDRESS_BITS = 40;

template <class T> T narrowed(int64_t number) {
  if (number < int64_t(std::numeric_limits<T>::min()) || number > int64_t(std::numeric_limits<T>::max()))
    throw std::overflow_error(std::to_string(number) + " does not fit in a launch's 32-bit field");
  return T(number);
}

template <class T> void put_word(Launch &launch, uint32_t place, int64_t number) {
  const T word = narrowed<T>(number);
  if (place + sizeof word > launch.bytes.size())
    throw std::out_of_range("a word lies outside its launch");
  std::memcpy(&launch.bytes[place], &word, sizeof word);
}

void put(Launch &launch, const Place &place, int64_t number) {
  switch (place.field) {
  case Place::GROUPS: launch.groups.at(place.index) = narrowed<uint32_t>(number); break;
  case Place::WORK: launch.work.all = double(number); break;
  case Place::FLOAT64_WORK: launch.work.float64 = double(number); break;
  case Place::OFFSET: launch.pointers.at(place.index).offset = number; break;
  case Place::BEGIN: launch.pointers.at(place.index).begin = number; break;
  case Place::END: launch.pointers.at(place.index).end = number; break;
  case Place::UNSIGNED_WORD: put_word<uint32_t>(launch, place.index, number); break;
  case Place::SIGNED_WORD: put_word<int32_t>(launch, place.index, number); break;
  case Place::SIZE: break;
  }
}

// Everything in a launch, in a form that compares.
auto contents(const Launch &launch) {
  std::vector<int64_t> rows;
  for (const auto &each : launch.pointers)
    rows.insert(rows.end(), {each.place, each.slot, each.offset, each.begin, each.end, each.write});
  for (const auto &each : launch.scalars)
    rows.insert(rows.end(), {each.place, each.slot, each.offset, each.size});
  for (const auto &each : launch.tables)
    rows.insert(rows.end(), {each.place, each.target});
  return std::make_tuple(launch.pipeline->fingerprint, launch.groups, launch.bytes, rows, launch.faults, launch.skips,
                         *launch.message, launch.work.all, launch.work.float64, launch.repeats);
}

} // namespace

Program::Program(std::shared_ptr<Device> owner, uint32_t operands, std::vector<uint64_t> sizes,
                 std::vector<uint32_t> results, std::vector<Launch> launches)
    : device(std::move(owner)), operands_(operands), sizes_(std::move(sizes)), results_(std::move(results)),
      launches_(std::move(launches)), expiring_(launches_.size()), first_written_(launches_.size()) {
  std::set<uint32_t> written;
  for (size_t i = 0; i < launches_.size(); i++)
    for (const auto &pointer : launches_[i].pointers)
      if (pointer.write && pointer.slot < operands_ && written.insert(pointer.slot).second)
        first_written_[i].push_back(pointer.slot);

  std::vector<bool> needed_later(sizes_.size());
  for (const uint32_t slot : results_)
    needed_later.at(slot - operands_) = true;
  for (size_t i = launches_.size(); i--;) {
    const Launch &launch = launches_[i];
    is_long = is_long || launch.work.all * launch.repeats > LONG_WORK.all ||
              launch.work.float64 * launch.repeats > LONG_WORK.float64;
    if (!launch.pipeline->ready)
      throw std::invalid_argument(launch.pipeline->name + ": nothing has waited for the pipeline");
    if (launch.bytes.size() < PUSH_BYTES || launch.bytes.size() > PUSH_BYTES + Stream::TABLE_BYTES)
      throw std::invalid_argument(launch.pipeline->name + ": the launch's tables are too large");
    for (const auto &pointer : launch.pointers) {
      if (pointer.slot < operands_)
        continue;
      const uint32_t own = pointer.slot - operands_;
      if (pointer.begin < 0 || uint64_t(pointer.end) > sizes_.at(own))
        throw std::invalid_argument(launch.pipeline->name + ": a view reaches outside its memory");
      if (!needed_later[own])
        expiring_[i].push_back(pointer.slot);
      needed_later[own] = true;
    }
  }
  hold_scratch_within_waves();
}

Program Program::patched(const std::vector<Place> &places, const std::vector<int64_t> &numbers) const {
  auto sizes = sizes_;
  auto launches = launches_;
  for (size_t i = 0; i < places.size(); i++)
    if (places[i].field == Place::SIZE)
      sizes.at(places[i].index) = numbers.at(i);
    else
      put(launches.at(places[i].launch), places[i], numbers.at(i));
  return {device, operands_, std::move(sizes), results_, std::move(launches)};
}

bool Program::operator==(const Program &other) const {
  const auto alike = [](const Launch &a, const Launch &b) { return contents(a) == contents(b); };
  return std::tie(operands_, sizes_, results_) == std::tie(other.operands_, other.sizes_, other.results_) &&
         std::equal(launches_.begin(), launches_.end(), other.launches_.begin(), other.launches_.end(), alike);
}

// Memory that a launch gives up would go to the next one, and so cause a barrier between two that need none.
void Program::hold_scratch_within_waves() {
  if (launches_.size() < 2)
    return;
  Hazards hazards;
  for (size_t i = 0; i < launches_.size(); i++) {
    std::vector<Access> accesses;
    for (const auto &pointer : launches_[i].pointers) {
      const uint64_t start = (pointer.slot + 1ull) << SLOT_ADDRESS_BITS;
      accesses.push_back({start + pointer.begin, start + pointer.end, pointer.write});
    }
    if (hazards.needs_barrier(accesses) || i == 0)
      continue;
    uint64_t held = 0;
    for (const uint32_t slot : expiring_[i - 1])
      held += sizes_[slot - operands_];
    if (held <= MAX_HELD_BYTES) {
      expiring_[i].insert(expiring_[i].end(), expiring_[i - 1].begin(), expiring_[i - 1].end());
      expiring_[i - 1].clear();
    }
  }
}

void Program::check(const std::vector<Operand> &operands) const {
  device->require_usable();
  if (operands.size() != operands_)
    throw std::invalid_argument("wrong number of operands");
  for (const Launch &launch : launches_)
    for (const auto &pointer : launch.pointers) {
      if (pointer.slot >= operands_)
        continue;
      const Buffer *buffer = operands[pointer.slot].buffer;
      const auto base = int64_t(operands[pointer.slot].base);
      if (!buffer || buffer->device != device || base + pointer.begin < 0 || base + pointer.end > int64_t(buffer->size))
        throw std::invalid_argument(launch.pipeline->name + ": a view reaches outside its memory");
      if (pointer.write && buffer->read_only)
        throw std::invalid_argument("the array to write to is read-only; change a copy of it");
    }
}

std::vector<Buffer> Program::run(const std::vector<Operand> &operands, bool &behind) const {
  check(operands);
  std::vector<Slot> slots(operands_ + sizes_.size());
  for (uint32_t i = 0; i < operands_; i++)
    if (const Buffer *buffer = operands[i].buffer)
      slots[i] = {buffer->block, operands[i].base, buffer->size};
  for (size_t i = 0; i < sizes_.size(); i++)
    slots[operands_ + i].size = sizes_[i];

  device->locked([&] {
    device->faults_.settle(device->stream_.retired());
    try {
      for (size_t i = 0; i < launches_.size(); i++) {
        record(launches_[i], operands, slots);
        // At once, because a later launch may run out of memory.
        for (const uint32_t slot : first_written_[i])
          operands[slot].buffer->version++;
        for (const uint32_t slot : expiring_[i])
          device->arrays_.release(std::exchange(slots[slot].block, nullptr));
        device->stream_.flush_if_due(i + 1 < launches_.size());
      }
      for (const uint32_t slot : results_)
        if (!slots[slot].block)
          slots[slot].block = device->take_array_block(slots[slot].size);
    } catch (...) {
      for (size_t slot = operands_; slot < slots.size(); slot++)
        if (slots[slot].block)
          device->arrays_.release(slots[slot].block);
      throw;
    }
    behind = device->stream_.in_flight() >= Device::MAX_IN_FLIGHT;
  });

  std::vector<Buffer> buffers;
  buffers.reserve(results_.size());
  for (const uint32_t slot : results_)
    buffers.emplace_back(device, slots[slot].block, slots[slot].size).doubt = std::move(slots[slot].doubt);
  return buffers;
}

void Program::record(const Launch &launch, const std::vector<Operand> &operands, std::vector<Slot> &slots) const {
  // Allocating may submit the open batch, so it comes before anything is put in one.
  for (const auto &pointer : launch.pointers)
    if (!slots[pointer.slot].block)
      slots[pointer.slot].block = device->take_array_block(slots[pointer.slot].size);
  Block *fault_record = launch.faults.empty() ? nullptr : device->take_block(device->staging_, Faults::RECORD_BYTES);

  Stream &stream = device->stream_;
  const auto own = fault_record ? device->faults_.watch(fault_record, stream.open_value(), launch.message) : nullptr;
  const uint64_t groups = uint64_t(launch.groups[0]) * launch.groups[1] * launch.groups[2];
  for (uint32_t repeat = 0; repeat < launch.repeats; repeat++) {
    if (repeat) {
      stream.flush_if_due(true);
      stream.await_room();
    }
    for (uint64_t done = 0; done < groups;) {
      Piece piece = stream.next_piece(launch.groups, launch.work, launch.divisible, done);
      piece.ends_early = launch.ends_early;
      record_piece(launch, piece, operands, slots, fault_record);
      if (own)
        own->batch = fault_record->last_use = stream.open_value();
    }
  }
  pass_doubts(launch, operands, slots, own);

  if (device->guard_)
    for (const auto &pointer : launch.pointers)
      if (pointer.write)
        device->watch_guards(*slots[pointer.slot].block, slots[pointer.slot].size, launch.pipeline->name);
}

void Program::record_piece(const Launch &launch, const Piece &piece, const std::vector<Operand> &operands,
                           const std::vector<Slot> &slots, const Block *fault_record) const {
  Stream &stream = device->stream_;
  std::byte push[PUSH_BYTES];
  std::memcpy(push, launch.bytes.data(), PUSH_BYTES);
  const size_t table_size = launch.bytes.size() - PUSH_BYTES;
  const auto tables = stream.reserve_tables(table_size);
  std::copy(launch.bytes.begin() + PUSH_BYTES, launch.bytes.end(), tables.first);
  const auto at = [&](uint32_t place) {
    return place < PUSH_BYTES ? push + place : tables.first + (place - PUSH_BYTES);
  };
  const auto put_address = [&](uint32_t place, uint64_t address) { std::memcpy(at(place), &address, sizeof address); };

  std::vector<Access> accesses;
  accesses.reserve(launch.pointers.size());
  for (const auto &pointer : launch.pointers) {
    const Slot &slot = slots[pointer.slot];
    const uint64_t start = slot.block->address() + device->guard_ + slot.base;
    put_address(pointer.place, start + pointer.offset);
    // The first piece declares them for all, which need no barrier between them.
    if (piece.first)
      accesses.push_back({start + pointer.begin, start + pointer.end, pointer.write});
    slot.block->last_use = stream.open_value();
  }
  for (const auto &scalar : launch.scalars)
    std::memcpy(at(scalar.place), operands[scalar.slot].scalar.data() + scalar.offset, scalar.size);
  for (const auto &table : launch.tables)
    put_address(table.place, tables.second + (table.target - PUSH_BYTES));
  for (const uint32_t place : launch.faults)
    put_address(place, fault_record->address());
  stream.dispatch(launch.pipeline, piece, push, accesses);
}

// What a launch writes is in doubt if anything that it touches is, or if it may report a fault itself.
void Program::pass_doubts(const Launch &launch, const std::vector<Operand> &operands, std::vector<Slot> &slots,
                          const std::shared_ptr<Doubt> &own) const {
  const auto doubt_of = [&](uint32_t slot) -> std::shared_ptr<Doubt> & {
    return slot < operands_ ? operands[slot].buffer->doubt : slots[slot].doubt;
  };
  Doubts sources;
  const auto inherit = [&](uint32_t slot) {
    if (auto &doubt = doubt_of(slot))
      if (auto news = Faults::inherit(doubt); news && std::find(sources.begin(), sources.end(), news) == sources.end())
        sources.push_back(std::move(news));
  };
  const auto spoil = [&](uint32_t slot) {
    doubt_of(slot) =
        sources.empty() ? nullptr : device->faults_.join(sources, device->stream_.open_value(), slot < operands_);
  };

  for (const auto &pointer : launch.pointers)
    inherit(pointer.slot);
  if (own && !launch.skips)
    sources.push_back(own);
  for (const auto &pointer : launch.pointers)
    if (pointer.write)
      spoil(pointer.slot);
  // An omitted write spoils a result that this thread is building, but leaves another thread's array as it was.
  if (own && launch.skips && (*launch.skips >= operands_ || operands[*launch.skips].buffer->maker == thread_number())) {
    sources = {own};
    inherit(*launch.skips);
    spoil(*launch.skips);
  }
}

} // namespace vkops
