// Takes the errors that kernels report to the thread that queued them, and to any other that reads their results.
// Not thread-safe; Device holds the lock.
#pragma once

#include "allocator.hpp"

#include <deque>
#include <stdexcept>

namespace vkops {

// Unlike the system's id, no later thread has the same number.
uint64_t thread_number();

// NumPy's exception of that name.
struct LinAlgError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Fault {
  // Matches the kinds in shaders/lib/faults.glsl.
  enum Kind : uint32_t { NONE, BAD_INDEX, TOO_LARGE, INVALID, LINALG };
  Kind kind;
  std::string message;
  uint64_t serial, thread;
  std::set<uint64_t> told; // the threads that it has been raised in
};
using FaultList = std::vector<std::shared_ptr<Fault>>;

// What may be wrong with some memory. Nobody knows until its batch has run, so till then it is a node of a graph.
struct Doubt {
  uint64_t batch = 0; // zero once it is settled, and `faults` is all that is left
  bool in_place = false;
  std::vector<std::shared_ptr<Doubt>> sources;
  // Of a launch that may report: where, its message, and the faults that its thread has yet to be told of.
  Block *record = nullptr;
  std::shared_ptr<const std::string> message;
  uint64_t thread = 0;
  std::shared_ptr<FaultList> owed;

  FaultList faults;
};
using Doubts = std::vector<std::shared_ptr<Doubt>>;

class Faults {
public:
  static constexpr uint64_t RECORD_BYTES = 16;

  // Records go back to `pool`.
  explicit Faults(Allocator &pool) : pool_(pool) {}
  ~Faults();

  // Watches the record of a launch that this thread puts in `batch`.
  std::shared_ptr<Doubt> watch(Block *record, uint64_t batch, std::shared_ptr<const std::string> message);
  // The doubt of memory that a launch in `batch` computes from all of `sources`.
  std::shared_ptr<Doubt> join(const Doubts &sources, uint64_t batch, bool in_place);
  // What this thread passes on by using memory: its doubt, unless nothing in that would be news.
  static std::shared_ptr<Doubt> inherit(std::shared_ptr<Doubt> &doubt);
  // Reads the records of the batches up to `completed`.
  void settle(uint64_t completed);
  // Throws for this thread's own faults, and for those of the memory that it read. It is told of each once.
  void raise(const Doubt *read);
  // The last line of a traceback for each fault that no thread was told of.
  std::vector<std::string> take_unraised();

private:
  const std::shared_ptr<FaultList> &owed() const;
  void read_record(Doubt &doubt);

  Allocator &pool_;
  std::deque<std::shared_ptr<Doubt>> unsettled_;
  std::map<uint64_t, std::shared_ptr<Fault>> unraised_; // by serial
  uint64_t found_ = 0;
};

} // namespace vkops
