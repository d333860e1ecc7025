// The queue: records commands into kp::Sequences, and submits them in batches on one timeline semaphore.
// Not thread-safe, except for reached(); Device holds the lock.
#pragma once

#include "allocator.hpp"
#include "budget.hpp"
#include "hazards.hpp"
#include "pipeline.hpp"

#include <kompute/Sequence.hpp>

#include <deque>
#include <optional>

namespace vkops {

// A kernel's name, and its start and end in nanoseconds on the device's clock.
using Timing = std::tuple<std::string, uint64_t, uint64_t>;

// The ticks from one reading of a clock to a later one. It wraps at `bits` bits, which on Intel's GPUs are 36.
inline uint64_t ticks_between(uint64_t from, uint64_t to, uint32_t bits) {
  return (to - from) & (UINT64_MAX >> (64 - bits));
}

// Workgroups of a launch: all of them, or one of the pieces into which a long launch is split.
struct Piece {
  kp::Workgroup base, groups;
  Work work;
  bool first, ends_early = false;
};

class Stream {
public:
  // The most that vkCmdUpdateBuffer carries.
  static constexpr uint64_t TABLE_BYTES = 65536;

  // `tables` is TABLE_BYTES of device memory, rewritten ahead of each batch that needs it.
  Stream(std::shared_ptr<Context> context, const Block &tables);
  ~Stream();

  // Room for a launch's tables in the open batch: where to write them, and their device address.
  std::pair<std::byte *, uint64_t> reserve_tables(uint64_t bytes);
  // The next piece of a launch, of whose workgroups `done` are queued; the open batch then has room for it.
  Piece next_piece(const kp::Workgroup &grid, const Work &work, bool divisible, uint64_t &done);
  void dispatch(const std::shared_ptr<Pipeline> &pipeline, const Piece &piece, std::byte *push,
                const std::vector<Access> &accesses);
  void copy(Block &from, uint64_t from_offset, Block &to, uint64_t to_offset, uint64_t bytes);
  void fill(Block &block, uint32_t word);

  // Submits the open batch if it is large, or large enough to feed a GPU that would otherwise idle.
  // With `more`, a program's further launches are about to follow.
  void flush_if_due(bool more = false);
  // Waits until the queue can take another batch, so that one long launch does not fill the host's memory.
  void await_room();
  // Submits the open batch, and returns the timeline value at which all work so far is done.
  uint64_t flush();
  // The timeline value that the open batch will signal.
  uint64_t open_value() const { return submitted_ + 1; }
  // Frees finished batches, and returns the timeline's value.
  uint64_t retire();
  // The value that retire() last saw.
  uint64_t retired() const { return submitted_ - flying_.size(); }
  bool reached(uint64_t value, uint64_t timeout_ns) const;
  size_t in_flight() const { return flying_.size(); }

  Budget budget;
  uint64_t splits = 0; // the pieces so far, not counting each launch's first
  bool barriers = true, profiling = false;
  bool defers_timestamps = false; // the driver takes one only when its command buffer ends
  std::vector<Timing> timings;
  bool failed = false; // a batch was dropped, so arrays may hold stale data

private:
  struct Batch {
    vk::UniqueQueryPool timestamps;
    std::vector<std::shared_ptr<kp::Sequence>> sequences;
    std::vector<vk::CommandBuffer> commands; // those of the sequences
    std::vector<std::string> timed;          // a kernel's name, or nothing for a further piece of it
    std::chrono::steady_clock::time_point submitted;
    Work work, certain; // what it may do, and the part that it surely does
    uint64_t value = 0;
    uint32_t length = 0;
    const Pipeline *bound = nullptr;
  };

  kp::Sequence &add_sequence();
  template <class F> void record(const std::vector<Access> &accesses, const Work &work, F &&command);
  void write_timestamp(uint32_t query);
  void submit();
  void read_timestamps(const Batch &batch);

  std::shared_ptr<Context> context_;
  const Block &tables_;
  vk::UniqueSemaphore timeline_;
  Hazards hazards_;
  std::vector<std::byte> table_bytes_;
  Batch open_;
  std::deque<Batch> flying_;
  std::vector<std::shared_ptr<kp::Sequence>> spare_sequences_;
  uint64_t submitted_ = 0;
  std::optional<uint64_t> last_tick_;
  uint64_t ticks_ = 0; // from the first timestamp to that last one
};

} // namespace vkops
