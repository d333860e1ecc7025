// A memcpy that several threads share, since one alone is several times slower than the bus.
#pragma once

#include <cstddef>
#include <cstdint>

namespace vkops {

void copy_in_parallel(std::byte *to, const std::byte *from, uint64_t bytes);

} // namespace vkops
