// How much work one batch may hold, so that no watchdog sees a long one.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace vkops {

// In bytes of memory traffic, or their equal in time. float64 arithmetic is counted a second time, by itself,
// since one GPU does it at half the rate of float32 and another at a hundredth.
struct Work {
  double all = 0, float64 = 0;

  Work operator+(const Work &other) const { return {all + other.all, float64 + other.float64}; }
  Work operator*(double factor) const { return {all * factor, float64 * factor}; }
};

struct Budget {
  // What a batch should take once the device's speed is known. Windows and amdgpu reset a GPU after 2 s.
  static constexpr double BATCH_SECONDS = 0.015;

  // The share of a batch that this work takes.
  double share(const Work &work) const { return std::max(work.all / limit.all, work.float64 / limit.float64); }

  // The device did this work in at most this time.
  void observe(const Work &work, std::chrono::duration<double> time) {
    const Work shown = work * (BATCH_SECONDS / std::max(time.count(), 1e-6));
    limit.all = std::max(limit.all, std::min(shown.all, ceiling));
    limit.float64 = std::max(limit.float64, std::min({shown.float64, ceiling, limit.all * float64_speed}));
  }

  Work limit{1, 1};
  double ceiling = 0; // which measurements do not take the limit past
  uint32_t cores = 1; // fewer workgroups than this would finish no sooner
  double float64_speed = 1; // the most that it can be, against float32's
};

} // namespace vkops
