#include "loader.hpp"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>
#include <thread>
#include <tuple>
#include <type_traits>

VULKAN_HPP_DEFAULT_DISPATCH_LOADER_DYNAMIC_STORAGE

namespace vkops {
namespace {

using Dispatcher = std::remove_reference_t<decltype(VULKAN_HPP_DEFAULT_DISPATCHER)>;

thread_local bool inside_kompute = false;
thread_local VkResult kompute_failure = VK_SUCCESS;
thread_local PipelineOptions *pipeline_options = nullptr;

struct Fault {
  std::atomic<int> times{0};
  std::atomic<int> result{0};
  std::atomic<int> delay_ms{0};
};
std::map<std::string, Fault *> faults;

Fault &fault_of(const std::string &function) {
  const auto found = faults.find(function);
  if (found == faults.end())
    throw std::invalid_argument(function + " is not a watched Vulkan function");
  return *found->second;
}

template <auto Entry> struct Watched;

template <class R, class... Args, R (VKAPI_PTR *Dispatcher::*Entry)(Args...)> struct Watched<Entry> {
  static inline R(VKAPI_PTR *real)(Args...) = nullptr;
  static inline Fault fault;

  static R VKAPI_CALL call(Args... args) {
    if constexpr (std::is_void_v<R>) {
      if (kompute_failure == VK_SUCCESS)
        real(args...);
    } else {
      if (kompute_failure != VK_SUCCESS)
        return kompute_failure;
      if (const int delay = fault.delay_ms)
        std::this_thread::sleep_for(std::chrono::milliseconds(delay));
      const bool injected = fault.times > 0 && fault.times-- > 0;
      // An injected success must give a value: nothing has finished.
      if constexpr (std::is_same_v<decltype(real), PFN_vkGetSemaphoreCounterValue>)
        if (injected)
          *std::get<uint64_t *>(std::tuple(args...)) = 0;
      const VkResult result = injected ? VkResult(fault.result.load()) : real(args...);
      if (inside_kompute && result < 0)
        kompute_failure = result;
      return result;
    }
  }

  static void install(const char *name) {
    real = std::exchange(VULKAN_HPP_DEFAULT_DISPATCHER.*Entry, &call);
    faults[name] = &fault;
  }
};

PFN_vkCreateComputePipelines real_create_pipelines;
PFN_vkCreatePipelineCache real_create_pipeline_cache;
PFN_vkCreateCommandPool real_create_command_pool;
PFN_vkFreeCommandBuffers real_free_command_buffers;
PFN_vkBindBufferMemory watched_bind_memory;

VkResult VKAPI_CALL create_pipeline_cache(VkDevice device, const VkPipelineCacheCreateInfo *asked,
                                          const VkAllocationCallbacks *callbacks, VkPipelineCache *cache) {
  if (std::string &data = pipeline_options->cache; !data.empty()) {
    VkPipelineCacheCreateInfo info = *asked;
    info.initialDataSize = data.size();
    info.pInitialData = data.data();
    if (real_create_pipeline_cache(device, &info, callbacks, cache) == VK_SUCCESS)
      return VK_SUCCESS;
    // Drivers should ignore data that they cannot use, but some fail.
    data.clear();
  }
  return real_create_pipeline_cache(device, asked, callbacks, cache);
}

std::string cache_data(VkDevice device, VkPipelineCache cache) {
  const auto get = VULKAN_HPP_DEFAULT_DISPATCHER.vkGetPipelineCacheData;
  size_t size = 0;
  if (get(device, cache, &size, nullptr) != VK_SUCCESS)
    return {};
  std::string data(size, '\0');
  data.resize(get(device, cache, &size, data.data()) == VK_SUCCESS ? size : 0);
  return data;
}

VkResult VKAPI_CALL create_pipeline(VkDevice device, VkPipelineCache cache, uint32_t,
                                    const VkComputePipelineCreateInfo *asked, const VkAllocationCallbacks *callbacks,
                                    VkPipeline *pipeline) {
  VkComputePipelineCreateInfo info = *asked;
  info.flags |= VK_PIPELINE_CREATE_DISPATCH_BASE_BIT; // for the pieces of a long launch
  const vk::PipelineShaderStageRequiredSubgroupSizeCreateInfoEXT required(pipeline_options->subgroup_size);
  if (pipeline_options->subgroup_size) {
    info.stage.pNext = &required;
    info.stage.flags |= VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
  }
  const VkResult result = real_create_pipelines(device, cache, 1, &info, callbacks, pipeline);
  if (result == VK_SUCCESS && pipeline_options->cache.empty())
    pipeline_options->new_cache = cache_data(device, cache);
  return result;
}

// Lets a Sequence be recorded again, which costs far less than making a new one.
VkResult VKAPI_CALL create_command_pool(VkDevice device, const VkCommandPoolCreateInfo *asked,
                                        const VkAllocationCallbacks *callbacks, VkCommandPool *pool) {
  VkCommandPoolCreateInfo info = *asked;
  info.flags |= VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT;
  return real_create_command_pool(device, &info, callbacks, pool);
}

// A Sequence frees its command buffer even when its pool could not be made.
void VKAPI_CALL free_command_buffers(VkDevice device, VkCommandPool pool, uint32_t count,
                                     const VkCommandBuffer *buffers) {
  if (pool != VK_NULL_HANDLE)
    real_free_command_buffers(device, pool, count, buffers);
}

// A Tensor's constructor would throw on a failure here, and leak its buffer. `in_kompute` reports it instead.
VkResult VKAPI_CALL bind_memory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset) {
  const VkResult result = watched_bind_memory(device, buffer, memory, offset);
  return inside_kompute ? VK_SUCCESS : result;
}

void watch_entries() {
  Dispatcher &table = VULKAN_HPP_DEFAULT_DISPATCHER;
  real_create_pipelines = std::exchange(table.vkCreateComputePipelines, &create_pipeline);
  real_create_pipeline_cache = std::exchange(table.vkCreatePipelineCache, &create_pipeline_cache);
  real_create_command_pool = std::exchange(table.vkCreateCommandPool, &create_command_pool);
  real_free_command_buffers = std::exchange(table.vkFreeCommandBuffers, &free_command_buffers);
#define WATCH(entry) Watched<&Dispatcher::entry>::install(#entry)
  WATCH(vkAllocateCommandBuffers);
  WATCH(vkAllocateDescriptorSets);
  WATCH(vkAllocateMemory);
  WATCH(vkBindBufferMemory);
  WATCH(vkCreateBuffer);
  WATCH(vkCreateCommandPool);
  WATCH(vkCreateComputePipelines);
  WATCH(vkCreateDescriptorPool);
  WATCH(vkCreateDescriptorSetLayout);
  WATCH(vkCreateDevice);
  WATCH(vkCreatePipelineCache);
  WATCH(vkCreatePipelineLayout);
  WATCH(vkCreateShaderModule);
  WATCH(vkGetBufferMemoryRequirements);
  WATCH(vkGetSemaphoreCounterValue);
  WATCH(vkQueueSubmit);
  WATCH(vkUpdateDescriptorSets);
  WATCH(vkWaitSemaphores);
#undef WATCH
  watched_bind_memory = std::exchange(table.vkBindBufferMemory, &bind_memory);
}

std::mutex messages_mutex;
std::vector<std::string> messages;

VkBool32 VKAPI_CALL keep_message(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                                 const VkDebugUtilsMessengerCallbackDataEXT *data, void *) {
  std::fprintf(stderr, "Vulkan validation: %s\n", data->pMessage);
  const std::lock_guard lock(messages_mutex);
  messages.emplace_back(data->pMessage);
  return VK_FALSE;
}

} // namespace

Instance::Instance(uintptr_t get_proc_address, bool validate) {
  VULKAN_HPP_DEFAULT_DISPATCHER.init(reinterpret_cast<PFN_vkGetInstanceProcAddr>(get_proc_address));
  std::vector<const char *> layers, extensions;
  vk::InstanceCreateFlags flags;
  // The loader hides MoltenVK from programs that do not ask for it.
  for (const auto &extension : vk::enumerateInstanceExtensionProperties())
    if (std::string(extension.extensionName.data()) == VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME) {
      extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
      flags |= vk::InstanceCreateFlagBits::eEnumeratePortabilityKHR;
    }
  if (validate) {
    layers.push_back("VK_LAYER_KHRONOS_validation");
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
  }
  const vk::ApplicationInfo application("vkops", 0, "vkops", 0, VK_API_VERSION_1_2);
  handle = vk::createInstance(vk::InstanceCreateInfo(flags, &application, layers, extensions));
  VULKAN_HPP_DEFAULT_DISPATCHER.init(handle);
  watch_entries();
  if (validate) {
    VkDebugUtilsMessengerCreateInfoEXT info{};
    info.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT;
    info.messageSeverity =
        VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
    info.messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT;
    info.pfnUserCallback = keep_message;
    messenger_ = handle.createDebugUtilsMessengerEXT(info);
  }
}

Instance::~Instance() {
  if (messenger_)
    handle.destroy(messenger_);
  handle.destroy();
}

std::vector<std::string> take_validation_messages() {
  const std::lock_guard lock(messages_mutex);
  return std::exchange(messages, {});
}

void in_kompute(const char *what, const std::function<void()> &body) {
  std::exception_ptr thrown;
  inside_kompute = true;
  try {
    body();
  } catch (...) {
    thrown = std::current_exception();
  }
  inside_kompute = false;
  // What Kompute throws after a failure is only its consequence.
  if (const VkResult failure = std::exchange(kompute_failure, VK_SUCCESS))
    throw vk::SystemError(vk::make_error_code(vk::Result(failure)), what);
  if (thrown)
    std::rethrow_exception(thrown);
}

PipelineOptions::Scope::Scope(PipelineOptions &options) { pipeline_options = &options; }

PipelineOptions::Scope::~Scope() { pipeline_options = nullptr; }

void inject_fault(const std::string &function, int result, int times) {
  auto &fault = fault_of(function);
  fault.result = result;
  fault.times = times;
}

void inject_delay(const std::string &function, int milliseconds) { fault_of(function).delay_ms = milliseconds; }

} // namespace vkops
