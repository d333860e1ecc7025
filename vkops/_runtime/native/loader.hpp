// The Vulkan instance, and the dispatcher table that both vkops and Kompute call through.
#pragma once

#include <kompute/Core.hpp>

#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace vkops {

struct DeviceLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Instance {
public:
  // `get_proc_address` is the loader's vkGetInstanceProcAddr. A process makes one Instance.
  Instance(uintptr_t get_proc_address, bool validate);
  Instance(const Instance &) = delete;
  ~Instance();

  vk::Instance handle;

private:
  vk::DebugUtilsMessengerEXT messenger_;
};

// What the validation layer has said since the last call.
std::vector<std::string> take_validation_messages();

// Kompute discards most VkResults. Within `body`, the first failure is kept, and later calls, which would
// use the handle that was never made, are skipped. That failure is then thrown, as one in doing `what`.
void in_kompute(const char *what, const std::function<void()> &body);

// What Kompute has no way to ask for, or to hand back, when it makes a pipeline.
struct PipelineOptions {
  // While one lives, the options apply to the pipeline that its thread makes.
  struct Scope {
    explicit Scope(PipelineOptions &options);
    ~Scope();
  };

  uint32_t subgroup_size = 0; // asks for full subgroups of this size; 0 asks for nothing
  std::string cache;          // the initial data of its VkPipelineCache
  std::string new_cache = {}; // the data of that cache afterwards, if it started empty
};

// For tests: the next `times` calls of the named Vulkan function return `result`.
void inject_fault(const std::string &function, int result, int times);
// For tests: each call of the named Vulkan function takes this much longer.
void inject_delay(const std::string &function, int milliseconds);

} // namespace vkops
