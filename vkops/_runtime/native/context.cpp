#include "context.hpp"

#include <algorithm>

namespace vkops {
namespace {

// VK_KHR_cooperative_matrix, spelled out because Debian 12's headers predate it.
constexpr const char *KHR_MATRIX_EXTENSION = "VK_KHR_cooperative_matrix";

struct KhrMatrixFeatures {
  VkStructureType type = VkStructureType(1000506000);
  void *pNext = nullptr;
  VkBool32 cooperative_matrix = VK_FALSE, robust_access = VK_FALSE;
};

struct KhrMatrixProperties {
  VkStructureType type = VkStructureType(1000506001);
  void *pNext = nullptr;
  uint32_t m = 0, n = 0, k = 0, a_type = 0, b_type = 0, c_type = 0, result_type = 0;
  VkBool32 saturating = VK_FALSE;
  uint32_t scope = 0;
};

// Both cooperative matrix extensions number these alike.
constexpr uint32_t COMPONENT_FLOAT16 = 0, COMPONENT_FLOAT32 = 1, SCOPE_SUBGROUP = 3;

// VK_KHR_shader_bfloat16, which those headers lack too.
constexpr const char *BFLOAT16_EXTENSION = "VK_KHR_shader_bfloat16";
constexpr uint32_t COMPONENT_BFLOAT16 = 1000141000;

struct Bfloat16Features {
  VkStructureType type = VkStructureType(1000141000);
  void *pNext = nullptr;
  VkBool32 shader_type = VK_FALSE, dot_product = VK_FALSE, cooperative_matrix = VK_FALSE;
};

// Before 1.3.0, MoltenVK ignores the specialization constants that size arrays (KhronosGroup/MoltenVK#2441). Before
// 1.4.0, it uses Metal's fast math even for a shader that asks to keep NaN, infinities and the sign of zero
// (MVK_CONFIG_FAST_MATH_ENABLED in its MVKEnvironment.h).
constexpr uint32_t OLDEST_MOLTENVK = 10400;

// The feature structures that vkops reads and enables, chained for the extensions at hand.
struct Features {
  explicit Features(const std::set<std::string> &extensions) {
    append(v11);
    append(v12);
    if (extensions.count(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME))
      append(subgroups);
    if (extensions.count(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME))
      append(atomics);
    if (extensions.count(VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME))
      append(nv_matrix);
    if (extensions.count(KHR_MATRIX_EXTENSION))
      append(khr_matrix);
    if (extensions.count(BFLOAT16_EXTENSION))
      append(bfloat16);
  }

  template <class T> void append(T &link) { link.pNext = std::exchange(head.pNext, &link); }

  vk::PhysicalDeviceFeatures2 head;
  vk::PhysicalDeviceVulkan11Features v11;
  vk::PhysicalDeviceVulkan12Features v12;
  vk::PhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups;
  vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT atomics;
  vk::PhysicalDeviceCooperativeMatrixFeaturesNV nv_matrix;
  KhrMatrixFeatures khr_matrix;
  Bfloat16Features bfloat16;
};

struct Switch {
  const char *name;
  std::vector<vk::Bool32 *> flags;
  const char *extension = nullptr;
};

std::vector<Switch> baseline_switches(Features &f) {
  return {{"bufferDeviceAddress", {&f.v12.bufferDeviceAddress}},
          {"timelineSemaphore", {&f.v12.timelineSemaphore}},
          {"storageBuffer8BitAccess", {&f.v12.storageBuffer8BitAccess}},
          {"storageBuffer16BitAccess", {&f.v11.storageBuffer16BitAccess}}};
}

std::vector<Switch> optional_switches(Features &f) {
  return {
      {"int8", {&f.v12.shaderInt8}},
      {"int16", {&f.head.features.shaderInt16}},
      {"int64", {&f.head.features.shaderInt64}},
      {"float16", {&f.v12.shaderFloat16}},
      {"float64", {&f.head.features.shaderFloat64}},
      {"scalar_layout", {&f.v12.scalarBlockLayout}},
      {"int64_atomics", {&f.v12.shaderBufferInt64Atomics}},
      {"memory_model", {&f.v12.vulkanMemoryModel, &f.v12.vulkanMemoryModelDeviceScope}},
      {"float32_atomics",
       {&f.atomics.shaderBufferFloat32Atomics, &f.atomics.shaderBufferFloat32AtomicAdd},
       VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME},
      {"subgroup_size_control",
       {&f.subgroups.subgroupSizeControl, &f.subgroups.computeFullSubgroups},
       VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME},
      {"cooperative_matrix_nv", {&f.nv_matrix.cooperativeMatrix}, VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME},
      {"cooperative_matrix_khr", {&f.khr_matrix.cooperative_matrix}, KHR_MATRIX_EXTENSION},
      {"cooperative_matrix_bfloat16", {&f.bfloat16.shader_type, &f.bfloat16.cooperative_matrix}, BFLOAT16_EXTENSION},
  };
}

bool is_on(const Switch &feature) {
  return std::all_of(feature.flags.begin(), feature.flags.end(), [](vk::Bool32 *flag) { return *flag; });
}

std::string kind_of(vk::PhysicalDeviceType type) {
  switch (type) {
  case vk::PhysicalDeviceType::eDiscreteGpu:
    return "discrete";
  case vk::PhysicalDeviceType::eIntegratedGpu:
    return "integrated";
  case vk::PhysicalDeviceType::eCpu:
    return "cpu";
  default:
    return "virtual";
  }
}

void read_properties(Adapter &adapter) {
  vk::PhysicalDeviceProperties2 head;
  vk::PhysicalDeviceVulkan11Properties v11;
  vk::PhysicalDeviceVulkan12Properties v12;
  vk::PhysicalDeviceSubgroupSizeControlPropertiesEXT sizes;
  head.pNext = &v11;
  v11.pNext = &v12;
  if (adapter.features.count("subgroup_size_control"))
    v12.pNext = &sizes;
  adapter.handle.getProperties2(&head);
  const auto &limits = head.properties.limits;
  adapter.driver = std::string(v12.driverName.data()) + " " + v12.driverInfo.data();
  const auto &device = head.properties;
  if (v12.driverID == vk::DriverId::eMoltenvk && device.driverVersion < OLDEST_MOLTENVK)
    adapter.missing.push_back("MoltenVK 1.4.0 or later (it has " + adapter.driver + ")");
  adapter.cache_id = fmt::format("{:x} {:x} {:x} ", device.vendorID, device.deviceID, device.driverVersion);
  for (const auto &uuid : {device.pipelineCacheUUID, v11.driverUUID})
    for (const uint8_t byte : uuid)
      adapter.cache_id += fmt::format("{:02x}", byte);
  adapter.timestamp_period = limits.timestampPeriod;

  const auto offer = [&](const char *feature, bool present) {
    if (present)
      adapter.features.insert(feature);
  };
  using Subgroup = vk::SubgroupFeatureFlagBits;
  offer("subgroup_vote", bool(v11.subgroupSupportedOperations & Subgroup::eVote));
  offer("subgroup_arithmetic", bool(v11.subgroupSupportedOperations & Subgroup::eArithmetic));
  offer("subgroup_ballot", bool(v11.subgroupSupportedOperations & Subgroup::eBallot));
  offer("subgroup_shuffle", (v11.subgroupSupportedOperations & Subgroup::eShuffle) &&
                                (v11.subgroupSupportedOperations & Subgroup::eShuffleRelative));
  offer("float32_specials", v12.shaderSignedZeroInfNanPreserveFloat32);
  offer("float64_specials", v12.shaderSignedZeroInfNanPreserveFloat64);
  offer("float32_subnormals", v12.shaderDenormPreserveFloat32 &&
                                  v12.denormBehaviorIndependence != vk::ShaderFloatControlsIndependence::eNone);
  const bool independent = v12.denormBehaviorIndependence == vk::ShaderFloatControlsIndependence::eAll;
  offer("float16_subnormals", v12.shaderDenormPreserveFloat16 && independent);
  offer("float64_subnormals", v12.shaderDenormPreserveFloat64 && independent);
  if (!(sizes.requiredSubgroupSizeStages & vk::ShaderStageFlagBits::eCompute))
    adapter.features.erase("subgroup_size_control");

  const auto memory = adapter.handle.getMemoryProperties();
  for (uint32_t i = 0; i < memory.memoryTypeCount; i++)
    adapter.memory_types.emplace_back(uint32_t(memory.memoryTypes[i].propertyFlags), memory.memoryTypes[i].heapIndex);
  for (const auto &family : adapter.handle.getQueueFamilyProperties())
    adapter.queue_families.emplace_back(uint32_t(family.queueFlags), family.timestampValidBits);

  adapter.limits = {{"max_allocation", v11.maxMemoryAllocationSize},
                    {"shared_memory", limits.maxComputeSharedMemorySize},
                    {"workgroup_size", limits.maxComputeWorkGroupInvocations},
                    {"workgroup_size_x", limits.maxComputeWorkGroupSize[0]},
                    {"workgroup_size_y", limits.maxComputeWorkGroupSize[1]},
                    {"workgroup_size_z", limits.maxComputeWorkGroupSize[2]},
                    {"subgroup_size", v11.subgroupSize},
                    {"min_subgroup_size", v12.pNext ? sizes.minSubgroupSize : v11.subgroupSize},
                    {"max_subgroup_size", v12.pNext ? sizes.maxSubgroupSize : v11.subgroupSize}};
}

} // namespace

Adapter::Adapter(std::shared_ptr<Instance> owner, vk::PhysicalDevice physical)
    : instance(std::move(owner)), handle(physical) {
  const auto properties = handle.getProperties();
  name = properties.deviceName.data();
  kind = kind_of(properties.deviceType);
  api_version = properties.apiVersion;
  if (api_version < VK_API_VERSION_1_2) {
    missing.emplace_back("Vulkan 1.2");
    return;
  }
  for (const auto &extension : handle.enumerateDeviceExtensionProperties())
    extensions.insert(extension.extensionName.data());
  Features offered(extensions);
  handle.getFeatures2(&offered.head);
  for (const Switch &feature : baseline_switches(offered))
    if (!is_on(feature))
      missing.emplace_back(feature.name);
  for (const Switch &feature : optional_switches(offered))
    if (is_on(feature))
      features.insert(feature.name);
  hardware = read_hardware(*this);
  read_properties(*this);
}

std::vector<Heap> Adapter::heaps() const {
  vk::PhysicalDeviceMemoryProperties2 head;
  vk::PhysicalDeviceMemoryBudgetPropertiesEXT told;
  if (tells_budget())
    head.pNext = &told;
  handle.getMemoryProperties2(&head);
  std::vector<Heap> all;
  for (uint32_t i = 0; i < head.memoryProperties.memoryHeapCount; i++) {
    const uint64_t size = head.memoryProperties.memoryHeaps[i].size;
    all.emplace_back(size, head.pNext ? std::min<uint64_t>(size, told.heapBudget[i]) : size, told.heapUsage[i]);
  }
  return all;
}

MatrixTiles Adapter::matrix_tiles() const {
  MatrixTiles tiles;
  const auto keep = [&](const char *feature, const KhrMatrixProperties &p, uint32_t operands = COMPONENT_FLOAT16) {
    if (p.a_type == operands && p.b_type == operands && p.c_type == COMPONENT_FLOAT32 &&
        p.result_type == COMPONENT_FLOAT32 && p.scope == SCOPE_SUBGROUP && !p.saturating)
      tiles[feature].emplace_back(p.m, p.n, p.k);
  };
  if (features.count("cooperative_matrix_nv"))
    for (const auto &p : handle.getCooperativeMatrixPropertiesNV())
      keep("cooperative_matrix_nv", {{},
                                     nullptr,
                                     p.MSize,
                                     p.NSize,
                                     p.KSize,
                                     uint32_t(p.AType),
                                     uint32_t(p.BType),
                                     uint32_t(p.CType),
                                     uint32_t(p.DType),
                                     VK_FALSE,
                                     uint32_t(p.scope)});
  if (features.count("cooperative_matrix_khr")) {
    const char *name = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR";
    const auto query = reinterpret_cast<VkResult(VKAPI_PTR *)(VkPhysicalDevice, uint32_t *, KhrMatrixProperties *)>(
        instance->handle.getProcAddr(name));
    uint32_t count = 0;
    VkResult result = query(handle, &count, nullptr);
    std::vector<KhrMatrixProperties> all(count);
    if (result == VK_SUCCESS)
      result = query(handle, &count, all.data());
    if (result < 0)
      throw vk::SystemError(vk::make_error_code(vk::Result(result)), name);
    for (const auto &p : all) {
      keep("cooperative_matrix_khr", p);
      keep("cooperative_matrix_bfloat16", p, COMPONENT_BFLOAT16);
    }
  }
  return tiles;
}

std::vector<Adapter> list_adapters(const std::shared_ptr<Instance> &instance) {
  std::vector<Adapter> adapters;
  for (const auto physical : instance->handle.enumeratePhysicalDevices())
    adapters.emplace_back(instance, physical);
  return adapters;
}

Context::Context(const Adapter &chosen, const std::set<std::string> &features, uint32_t family)
    : adapter(chosen), queue_family(family), timestamp_bits(std::get<1>(chosen.queue_families.at(family))),
      physical(std::make_shared<vk::PhysicalDevice>(chosen.handle)) {
  adapter.features = features;
  adapter.extensions.clear();
  Features unchained({});
  for (const Switch &feature : optional_switches(unchained))
    if (feature.extension && features.count(feature.name))
      adapter.extensions.insert(feature.extension);
  // The specification obliges a program to enable this one wherever it is offered.
  if (chosen.extensions.count("VK_KHR_portability_subset"))
    adapter.extensions.insert("VK_KHR_portability_subset");
  if (chosen.tells_budget())
    adapter.extensions.insert(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);

  Features enabled(adapter.extensions);
  auto switches = baseline_switches(enabled);
  for (const Switch &feature : optional_switches(enabled))
    if (features.count(feature.name))
      switches.push_back(feature);
  for (const Switch &feature : switches)
    for (vk::Bool32 *flag : feature.flags)
      *flag = VK_TRUE;

  const float priority = 1;
  const vk::DeviceQueueCreateInfo queue_info({}, queue_family, 1, &priority);
  std::vector<const char *> extensions;
  for (const auto &extension : adapter.extensions)
    extensions.push_back(extension.c_str());
  vk::DeviceCreateInfo info({}, queue_info, {}, extensions);
  info.pNext = &enabled.head;
  device.reset(new vk::Device(physical->createDevice(info)), [](vk::Device *handle) {
    handle->destroy();
    delete handle;
  });
  queue = std::make_shared<vk::Queue>(device->getQueue(queue_family, 0));

  in_kompute("opening the device", [&] {
    float unused = 0;
    placeholder = std::make_shared<kp::Tensor>(physical, device, &unused, 1, uint32_t(sizeof unused),
                                               kp::Tensor::TensorDataTypes::eFloat, kp::Tensor::TensorTypes::eStorage);
  });
}

} // namespace vkops
