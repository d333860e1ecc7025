// Stored launches, recorded again on each run with that run's addresses and scalars.
#pragma once

#include "device.hpp"

#include <optional>

namespace vkops {

// Places in a launch's bytes count from the push constants, which the tables follow.
struct Launch {
  struct Pointer {
    uint32_t place, slot;
    int64_t offset, begin, end; // bytes from the slot's start: the pointer, and the range it reaches
    bool write;
  };
  struct Scalar {
    uint32_t place, slot, offset, size;
  };
  struct Table {
    uint32_t place, target;
  };

  std::shared_ptr<Pipeline> pipeline;
  kp::Workgroup groups;
  std::vector<std::byte> bytes;
  std::vector<Pointer> pointers;
  std::vector<Scalar> scalars;
  std::vector<Table> tables;
  std::vector<uint32_t> faults;  // places that take the address of a fault record, which each run has anew
  std::optional<uint32_t> skips; // the slot to which a fault only omits a write; else it spoils all that is written
  std::shared_ptr<const std::string> message; // of a fault other than a bad index
  Work work;
  bool divisible; // its shader finds its place by WORKGROUP_INDEX alone, so it may run in pieces
  bool ends_early; // on some data it does far less than `work`, so its time says nothing of the device
  uint32_t repeats; // how many times it runs in a row
};

// A run's value for one slot: memory from `base` on, or the bytes of a scalar.
struct Operand {
  Buffer *buffer = nullptr;
  uint64_t base = 0;
  std::array<std::byte, 16> scalar{};
};

// Where one number of a program lies.
struct Place {
  enum Field : uint32_t { SIZE, GROUPS, WORK, FLOAT64_WORK, OFFSET, BEGIN, END, UNSIGNED_WORD, SIGNED_WORD } field;
  uint32_t launch;
  uint32_t index; // of a size, an axis of the grid, a pointer, or a word's first byte
};

class Program {
public:
  // Slots are the operands, then one per entry of `sizes`. Those in `results` are returned by run();
  // the others live from their first launch to their last.
  Program(std::shared_ptr<Device> device, uint32_t operands, std::vector<uint64_t> sizes, std::vector<uint32_t> results,
          std::vector<Launch> launches);

  // Queues the launches. `behind` is set when the caller should let the GPU catch up.
  std::vector<Buffer> run(const std::vector<Operand> &operands, bool &behind) const;

  // A copy with other numbers in some places.
  Program patched(const std::vector<Place> &places, const std::vector<int64_t> &numbers) const;
  bool operator==(const Program &other) const;

  const std::shared_ptr<Device> device;
  bool is_long = false; // it may have so many pieces that queuing them waits for the GPU

private:
  struct Slot {
    Block *block = nullptr;
    uint64_t base = 0, size = 0;
    std::shared_ptr<Doubt> doubt; // an operand's is in its buffer
  };

  void hold_scratch_within_waves();
  void check(const std::vector<Operand> &operands) const;
  void record(const Launch &launch, const std::vector<Operand> &operands, std::vector<Slot> &slots) const;
  void record_piece(const Launch &launch, const Piece &piece, const std::vector<Operand> &operands,
                    const std::vector<Slot> &slots, const Block *fault_record) const;
  void pass_doubts(const Launch &launch, const std::vector<Operand> &operands, std::vector<Slot> &slots,
                   const std::shared_ptr<Doubt> &own) const;

  uint32_t operands_;
  std::vector<uint64_t> sizes_;
  std::vector<uint32_t> results_;
  std::vector<Launch> launches_;
  // For each launch: the scratch slots that it uses last, and the operands that it is the first to write.
  std::vector<std::vector<uint32_t>> expiring_, first_written_;
};

} // namespace vkops
