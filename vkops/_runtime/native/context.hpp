// Physical devices and what they offer; a logical device with those features enabled.
#pragma once

#include "loader.hpp"

#include <kompute/Algorithm.hpp>

#include <map>
#include <memory>
#include <set>
#include <tuple>

namespace vkops {

constexpr uint32_t PUSH_BYTES = 128;

// The size of a heap, and the driver's estimates of how much of it this process may use and does use.
using Heap = std::tuple<uint64_t, uint64_t, uint64_t>;
// (M, N, K) of the cooperative matrices that multiply narrow floats and sum in float32, by feature.
using MatrixTiles = std::map<std::string, std::vector<std::tuple<uint32_t, uint32_t, uint32_t>>>;

struct Adapter {
  Adapter(std::shared_ptr<Instance> instance, vk::PhysicalDevice handle);

  bool tells_budget() const { return extensions.count(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME); }
  // As they are now. Where the driver tells no budget, that is the size, and the usage is zero.
  std::vector<Heap> heaps() const;
  // Asked for only by a kernel that would use them, so that a driver which crashes here
  // (GPUOpen-Drivers/AMDVLK#422) does not take the machine's other devices with it.
  MatrixTiles matrix_tiles() const;

  std::shared_ptr<Instance> instance;
  vk::PhysicalDevice handle;
  std::string name, kind, driver;
  std::string cache_id; // differs wherever one device or driver cannot use another's pipelines
  uint32_t api_version = 0;
  float timestamp_period = 0;
  std::vector<std::string> missing; // baseline requirements that the device does not meet
  std::set<std::string> extensions, features;
  std::map<std::string, uint64_t> limits, hardware;
  std::vector<std::tuple<uint32_t, uint32_t>> memory_types;   // property flags and heap
  std::vector<std::tuple<uint32_t, uint32_t>> queue_families; // queue flags and timestampValidBits
};

std::map<std::string, uint64_t> read_hardware(const Adapter &adapter);
std::vector<Adapter> list_adapters(const std::shared_ptr<Instance> &instance);

// Everything made on the device holds the Context, so the device is destroyed last.
struct Context {
  Context(const Adapter &adapter, const std::set<std::string> &features, uint32_t queue_family);

  Adapter adapter;
  uint32_t queue_family;
  uint32_t timestamp_bits; // that family's timestampValidBits; zero if it has no timestamps
  std::shared_ptr<vk::PhysicalDevice> physical;
  std::shared_ptr<vk::Device> device;
  std::shared_ptr<vk::Queue> queue;
  // Kompute builds no pipeline without a tensor. Shaders never read it: arrays go by address.
  std::shared_ptr<kp::Tensor> placeholder;
};

} // namespace vkops
