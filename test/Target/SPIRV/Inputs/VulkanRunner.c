//===- VulkanRunner.c - Runs compute shaders under the validation layer ---===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A shared library for vulkan_runner.py. The device has every Vulkan 1.3
// feature that it supports, except those that make invalid layouts or
// out-of-bounds accesses valid.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

enum { maxBufferCount = 64, pushConstantSize = 128 };

/// One descriptor of set 0. Those of one binding are consecutive.
typedef struct {
  uint32_t binding;
  VkDescriptorType type;
  /// The format of a texel buffer.
  VkFormat format;
  uint32_t size;
  void *data;
} Descriptor;

static VkPhysicalDevice physicalDevice;
static VkDevice device;
static VkQueue queue;
static VkCommandPool commandPool;
static unsigned messageCount;

#define CHECK(call)                                                            \
  do {                                                                         \
    VkResult result = call;                                                    \
    if (result != VK_SUCCESS) {                                                \
      fprintf(stderr, "%s returned %d\n", #call, result);                      \
      exit(2);                                                                 \
    }                                                                          \
  } while (0)

#define INFO(type, ...) {.sType = VK_STRUCTURE_TYPE_##type, __VA_ARGS__}

static VkBool32 reportMessage(VkDebugUtilsMessageSeverityFlagBitsEXT,
                              VkDebugUtilsMessageTypeFlagsEXT,
                              const VkDebugUtilsMessengerCallbackDataEXT *data,
                              void *) {
  fprintf(stderr, "%s: %s\n", data->pMessageIdName, data->pMessage);
  ++messageCount;
  return VK_FALSE;
}

static VkInstance createInstance(bool validate) {
  const char *layer = "VK_LAYER_KHRONOS_validation";
  const char *extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
  VkApplicationInfo application =
      INFO(APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3);
  VkInstanceCreateInfo info =
      INFO(INSTANCE_CREATE_INFO, .pApplicationInfo = &application,
           .enabledLayerCount = validate, .ppEnabledLayerNames = &layer,
           .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension);
  VkInstance instance;
  CHECK(vkCreateInstance(&info, nullptr, &instance));
  VkDebugUtilsMessengerCreateInfoEXT messengerInfo =
      INFO(DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
           .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                              VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
           .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
           .pfnUserCallback = reportMessage);
  auto createMessenger =
      (PFN_vkCreateDebugUtilsMessengerEXT)vkGetInstanceProcAddr(
          instance, "vkCreateDebugUtilsMessengerEXT");
  VkDebugUtilsMessengerEXT messenger;
  CHECK(createMessenger(instance, &messengerInfo, nullptr, &messenger));
  return instance;
}

/// Opens the first device. `validate` enables the validation layer.
void openDevice(bool validate) {
  uint32_t count = 1;
  if (vkEnumeratePhysicalDevices(createInstance(validate), &count,
                                 &physicalDevice) < 0)
    exit(2);
  const char *extensions[] = {
      VK_KHR_SHADER_MAXIMAL_RECONVERGENCE_EXTENSION_NAME,
      VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics =
      INFO(PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT);
  VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR reconvergence =
      INFO(PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR,
           .pNext = &atomics);
  VkPhysicalDeviceVulkan13Features features13 =
      INFO(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .pNext = &reconvergence);
  VkPhysicalDeviceVulkan12Features features12 =
      INFO(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .pNext = &features13);
  VkPhysicalDeviceVulkan11Features features11 =
      INFO(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, .pNext = &features12);
  VkPhysicalDeviceFeatures2 features =
      INFO(PHYSICAL_DEVICE_FEATURES_2, .pNext = &features11);
  vkGetPhysicalDeviceFeatures2(physicalDevice, &features);
  features.features.robustBufferAccess = VK_FALSE;
  features11.variablePointers = VK_FALSE;
  features11.variablePointersStorageBuffer = VK_FALSE;
  features12.scalarBlockLayout = VK_FALSE;
  features12.uniformBufferStandardLayout = VK_FALSE;
  float priority = 1;
  VkDeviceQueueCreateInfo queueInfo = INFO(
      DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority);
  VkDeviceCreateInfo info =
      INFO(DEVICE_CREATE_INFO, .pNext = &features, .queueCreateInfoCount = 1,
           .pQueueCreateInfos = &queueInfo, .enabledExtensionCount = 2,
           .ppEnabledExtensionNames = extensions);
  CHECK(vkCreateDevice(physicalDevice, &info, nullptr, &device));
  vkGetDeviceQueue(device, 0, 0, &queue);
  VkCommandPoolCreateInfo poolInfo = INFO(COMMAND_POOL_CREATE_INFO);
  CHECK(vkCreateCommandPool(device, &poolInfo, nullptr, &commandPool));
}

typedef struct {
  VkDescriptorBufferInfo info;
  VkBufferView view;
  VkDeviceMemory memory;
  void *mapped;
} Buffer;

static Buffer createBuffer(const Descriptor *descriptor) {
  Buffer buffer = {.info.range = descriptor->size};
  VkBufferCreateInfo info =
      INFO(BUFFER_CREATE_INFO, .size = descriptor->size,
           .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                    VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                    VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
                    VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT);
  CHECK(vkCreateBuffer(device, &info, nullptr, &buffer.info.buffer));
  VkMemoryRequirements requirements;
  vkGetBufferMemoryRequirements(device, buffer.info.buffer, &requirements);
  VkPhysicalDeviceMemoryProperties properties;
  vkGetPhysicalDeviceMemoryProperties(physicalDevice, &properties);
  VkMemoryAllocateInfo allocation =
      INFO(MEMORY_ALLOCATE_INFO, .allocationSize = requirements.size);
  while (!(properties.memoryTypes[allocation.memoryTypeIndex].propertyFlags &
           VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
    ++allocation.memoryTypeIndex;
  CHECK(vkAllocateMemory(device, &allocation, nullptr, &buffer.memory));
  CHECK(vkBindBufferMemory(device, buffer.info.buffer, buffer.memory, 0));
  CHECK(
      vkMapMemory(device, buffer.memory, 0, VK_WHOLE_SIZE, 0, &buffer.mapped));
  memcpy(buffer.mapped, descriptor->data, descriptor->size);
  VkBufferViewCreateInfo viewInfo =
      INFO(BUFFER_VIEW_CREATE_INFO, .buffer = buffer.info.buffer,
           .format = descriptor->format, .range = VK_WHOLE_SIZE);
  if (descriptor->format)
    CHECK(vkCreateBufferView(device, &viewInfo, nullptr, &buffer.view));
  return buffer;
}

static VkDescriptorSetLayout createSetLayout(const Descriptor *descriptors,
                                             uint32_t descriptorCount) {
  VkDescriptorSetLayoutBinding bindings[maxBufferCount];
  VkDescriptorSetLayoutCreateInfo info =
      INFO(DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .pBindings = bindings);
  for (uint32_t i = 0; i < descriptorCount; ++i) {
    if (!i || descriptors[i].binding != descriptors[i - 1].binding)
      bindings[info.bindingCount++] = (VkDescriptorSetLayoutBinding){
          descriptors[i].binding, descriptors[i].type, 0,
          VK_SHADER_STAGE_COMPUTE_BIT, nullptr};
    ++bindings[info.bindingCount - 1].descriptorCount;
  }
  VkDescriptorSetLayout layout;
  CHECK(vkCreateDescriptorSetLayout(device, &info, nullptr, &layout));
  return layout;
}

static void dispatch(VkPipeline pipeline, VkPipelineLayout layout,
                     VkDescriptorSet set, uint32_t groupCount,
                     const void *pushConstants) {
  VkCommandBufferAllocateInfo allocation =
      INFO(COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = commandPool,
           .commandBufferCount = 1);
  VkCommandBuffer commands;
  CHECK(vkAllocateCommandBuffers(device, &allocation, &commands));
  VkCommandBufferBeginInfo begin = INFO(COMMAND_BUFFER_BEGIN_INFO);
  CHECK(vkBeginCommandBuffer(commands, &begin));
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0,
                          1, &set, 0, nullptr);
  vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                     pushConstantSize, pushConstants);
  vkCmdDispatch(commands, groupCount, 1, 1);
  VkMemoryBarrier barrier =
      INFO(MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
           .dstAccessMask = VK_ACCESS_HOST_READ_BIT);
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                       VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, nullptr,
                       0, nullptr);
  CHECK(vkEndCommandBuffer(commands));
  VkSubmitInfo submit =
      INFO(SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands);
  CHECK(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
  CHECK(vkQueueWaitIdle(queue));
  vkFreeCommandBuffers(device, commandPool, 1, &commands);
}

/// Runs `groupCount` workgroups of the entry point `main`, and copies the
/// buffers back to `descriptors`. Returns the number of validation messages.
unsigned runShader(const uint32_t *code, size_t codeSize, uint32_t groupCount,
                   const Descriptor *descriptors, uint32_t descriptorCount,
                   const void *pushConstants) {
  messageCount = 0;
  VkShaderModuleCreateInfo moduleInfo =
      INFO(SHADER_MODULE_CREATE_INFO, .codeSize = codeSize, .pCode = code);
  VkShaderModule module;
  CHECK(vkCreateShaderModule(device, &moduleInfo, nullptr, &module));
  if (messageCount)
    return messageCount;
  VkDescriptorSetLayout setLayout =
      createSetLayout(descriptors, descriptorCount);
  VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                               pushConstantSize};
  VkPipelineLayoutCreateInfo layoutInfo =
      INFO(PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
           .pSetLayouts = &setLayout, .pushConstantRangeCount = 1,
           .pPushConstantRanges = &range);
  VkPipelineLayout layout;
  CHECK(vkCreatePipelineLayout(device, &layoutInfo, nullptr, &layout));
  VkComputePipelineCreateInfo pipelineInfo =
      INFO(COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
           .stage = INFO(PIPELINE_SHADER_STAGE_CREATE_INFO,
                         .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module,
                         .pName = "main"));
  VkPipeline pipeline;
  CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &pipelineInfo,
                                 nullptr, &pipeline));
  if (messageCount)
    return messageCount;

  VkDescriptorPoolSize sizes[maxBufferCount];
  for (uint32_t i = 0; i < descriptorCount; ++i)
    sizes[i] = (VkDescriptorPoolSize){descriptors[i].type, 1};
  VkDescriptorPoolCreateInfo poolInfo =
      INFO(DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1,
           .poolSizeCount = descriptorCount, .pPoolSizes = sizes);
  VkDescriptorPool pool;
  CHECK(vkCreateDescriptorPool(device, &poolInfo, nullptr, &pool));
  VkDescriptorSetAllocateInfo allocation =
      INFO(DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool,
           .descriptorSetCount = 1, .pSetLayouts = &setLayout);
  VkDescriptorSet set;
  CHECK(vkAllocateDescriptorSets(device, &allocation, &set));
  Buffer buffers[maxBufferCount];
  for (uint32_t i = 0, element = 0; i < descriptorCount; ++i) {
    bool continuesArray =
        i && descriptors[i].binding == descriptors[i - 1].binding;
    element = continuesArray ? element + 1 : 0;
    buffers[i] = createBuffer(&descriptors[i]);
    VkWriteDescriptorSet write = INFO(
        WRITE_DESCRIPTOR_SET, .dstSet = set,
        .dstBinding = descriptors[i].binding, .dstArrayElement = element,
        .descriptorCount = 1, .descriptorType = descriptors[i].type,
        .pBufferInfo = &buffers[i].info, .pTexelBufferView = &buffers[i].view);
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
  }

  dispatch(pipeline, layout, set, groupCount, pushConstants);

  for (uint32_t i = 0; i < descriptorCount; ++i) {
    memcpy(descriptors[i].data, buffers[i].mapped, descriptors[i].size);
    vkDestroyBufferView(device, buffers[i].view, nullptr);
    vkDestroyBuffer(device, buffers[i].info.buffer, nullptr);
    vkFreeMemory(device, buffers[i].memory, nullptr);
  }
  vkDestroyDescriptorPool(device, pool, nullptr);
  vkDestroyPipeline(device, pipeline, nullptr);
  vkDestroyPipelineLayout(device, layout, nullptr);
  vkDestroyDescriptorSetLayout(device, setLayout, nullptr);
  vkDestroyShaderModule(device, module, nullptr);
  return messageCount;
}
