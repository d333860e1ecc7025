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

struct Adapter {
  Adapter(std::shared_ptr<Instance> instance, vk::PhysicalDevice handle);

  std::shared_ptr<Instance> instance;
  vk::PhysicalDevice handle;
  std::string name, kind, driver;
  std::string cache_id; // differs wherever one device or driver cannot use another's pipelines
  uint32_t api_version = 0;
  float timestamp_period = 0;
  std::vector<std::string> missing; // baseline requirements that the device does not meet
  std::set<std::string> extensions, features;
  std::map<std::string, uint64_t> limits, hardware;
  // (M, N, K) of the cooperative matrices that multiply narrow floats and sum in float32, by feature.
  std::map<std::string, std::vector<std::tuple<uint32_t, uint32_t, uint32_t>>> matrix_tiles;
};

std::map<std::string, uint64_t> read_hardware(const Adapter &adapter);
std::vector<Adapter> list_adapters(const std::shared_ptr<Instance> &instance);

// Everything made on the device holds the Context, so the device is destroyed last.
struct Context {
  Context(const Adapter &adapter, const std::set<std::string> &features);

  Adapter adapter;
  uint32_t queue_family = 0;
  uint32_t timestamp_bits = 0; // that family's timestampValidBits; zero if it has no timestamps
  std::shared_ptr<vk::PhysicalDevice> physical;
  std::shared_ptr<vk::Device> device;
  std::shared_ptr<vk::Queue> queue;
  // Kompute builds no pipeline without a tensor. Shaders never read it: arrays go by address.
  std::shared_ptr<kp::Tensor> placeholder;
};

} // namespace vkops
