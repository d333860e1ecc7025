// What a physical device tells of its hardware. device_profile.py draws the conclusions.
#include "context.hpp"

namespace vkops {
namespace {

template <class T> T properties_of(const Adapter &adapter) {
  T wanted;
  vk::PhysicalDeviceProperties2 head;
  head.pNext = &wanted;
  adapter.handle.getProperties2(&head);
  return wanted;
}

} // namespace

std::map<std::string, uint64_t> read_hardware(const Adapter &adapter) {
  const auto device = adapter.handle.getProperties();
  std::map<std::string, uint64_t> facts{
      {"vendor_id", device.vendorID},
      {"device_id", device.deviceID},
      {"driver_version", device.driverVersion},
      {"driver_id", uint64_t(properties_of<vk::PhysicalDeviceVulkan12Properties>(adapter).driverID)}};
  const auto has = [&](const char *extension) { return adapter.extensions.count(extension); };
  if (has(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
    facts["cores"] = properties_of<vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV>(adapter).shaderSMCount;
  if (has(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME))
    facts["cores"] = properties_of<vk::PhysicalDeviceShaderCoreProperties2AMD>(adapter).activeComputeUnitCount;
  if (has(VK_ARM_SHADER_CORE_BUILTINS_EXTENSION_NAME))
    facts["cores"] = properties_of<vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM>(adapter).shaderCoreCount;
  if (has(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME))
    facts["mixed_dot_product"] = properties_of<vk::PhysicalDeviceShaderIntegerDotProductPropertiesKHR>(adapter)
                                     .integerDotProduct4x8BitPackedMixedSignednessAccelerated;
  return facts;
}

} // namespace vkops
