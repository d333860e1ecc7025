// Decides where barriers go, from the address ranges that commands read and write.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace vkops {

struct Access {
  uint64_t begin, end;
  bool write;
};

class Hazards {
public:
  // Notes one command's accesses, and says whether a barrier must come before it. The notes
  // outlive a batch, because batches on one queue may overlap.
  bool needs_barrier(const std::vector<Access> &command) {
    const bool barrier = pending_.size() >= MAX_PENDING || conflicts(command);
    if (barrier)
      pending_.clear();
    pending_.insert(pending_.end(), command.begin(), command.end());
    return barrier;
  }

private:
  // Past this, a needless barrier is cheaper than the search.
  static constexpr size_t MAX_PENDING = 192;

  bool conflicts(const std::vector<Access> &command) const {
    for (const Access &earlier : pending_)
      for (const Access &later : command)
        if ((earlier.write || later.write) && earlier.begin < later.end && later.begin < earlier.end)
          return true;
    return false;
  }

  std::vector<Access> pending_;
};

} // namespace vkops
