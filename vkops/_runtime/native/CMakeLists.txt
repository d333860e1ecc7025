# Builds the native module, with Kompute compiled in, and the shaders. pyproject.toml drives it.
cmake_minimum_required(VERSION 3.20)
project(vkops LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
get_filename_component(ROOT ${CMAKE_CURRENT_SOURCE_DIR}/../../.. ABSOLUTE)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt QUIET)
find_path(VULKAN_HEADERS vulkan/vulkan.hpp HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
find_program(GLSLANG NAMES glslangValidator glslang NAMES_PER_DIR HINTS ENV VULKAN_SDK PATH_SUFFIXES bin)
if(NOT fmt_FOUND OR NOT VULKAN_HEADERS OR NOT GLSLANG)
  message(FATAL_ERROR "Building vkops needs the Vulkan headers, fmt and glslangValidator. "
                      "On Debian or Ubuntu: sudo apt-get install libvulkan-dev libfmt-dev glslang-tools. "
                      "For other systems, see docs/ecosystem.md.")
endif()

set(KOMPUTE ${CMAKE_BINARY_DIR}/kp-0.9.0)
if(NOT EXISTS ${KOMPUTE}/LICENSE)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -m pip download --quiet --no-deps --no-binary kp --require-hashes
            --requirement ${CMAKE_CURRENT_SOURCE_DIR}/kompute-requirement.txt --dest ${CMAKE_BINARY_DIR}
    COMMAND_ERROR_IS_FATAL ANY)
  file(ARCHIVE_EXTRACT INPUT ${KOMPUTE}.tar.gz DESTINATION ${CMAKE_BINARY_DIR}
       PATTERNS kp-0.9.0/src kp-0.9.0/LICENSE)
endif()

nanobind_add_module(
  _native STABLE_ABI NOMINSIZE
  allocator.cpp context.cpp copying.cpp device.cpp faults.cpp hardware.cpp loader.cpp module.cpp pipeline.cpp
  program.cpp stream.cpp transfer.cpp
  ${KOMPUTE}/src/Algorithm.cpp ${KOMPUTE}/src/Core.cpp ${KOMPUTE}/src/Sequence.cpp ${KOMPUTE}/src/Tensor.cpp)
# vulkan.hpp takes seconds to parse, so it is parsed once.
set_target_properties(_native PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(_native SYSTEM PRIVATE ${KOMPUTE}/src/include ${VULKAN_HEADERS})
target_compile_definitions(
  _native PRIVATE KOMPUTE_OPT_LOG_LEVEL_DISABLED=1 VK_NO_PROTOTYPES VULKAN_HPP_DISPATCH_LOADER_DYNAMIC=1
                  VULKAN_HPP_ENABLE_DYNAMIC_LOADER_TOOL=0)
if(MSVC)
  # The standard's rules for templates and lambdas are not its default in C++17.
  target_compile_options(_native PRIVATE /permissive- /Zc:lambda /utf-8)
endif()
target_link_libraries(_native PRIVATE fmt::fmt-header-only Threads::Threads)
install(TARGETS _native LIBRARY DESTINATION vkops/_runtime)
install(FILES ${KOMPUTE}/LICENSE DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME LICENSE-Kompute)

# An editable install reads spirv/ in the checkout, which `make shaders` keeps current.
if(SKBUILD_STATE STREQUAL "editable")
  set(SPIRV ${ROOT}/spirv)
else()
  set(SPIRV ${CMAKE_BINARY_DIR}/spirv)
  install(DIRECTORY ${SPIRV} DESTINATION vkops FILES_MATCHING PATTERN "*.spv")
  install(DIRECTORY ${ROOT}/shaders/lib ${ROOT}/shaders/math DESTINATION vkops/shaders)
endif()
add_custom_target(shaders ALL COMMAND ${Python_EXECUTABLE} ${ROOT}/tools/build_shaders.py --glslang ${GLSLANG}
                                      --output ${SPIRV})
