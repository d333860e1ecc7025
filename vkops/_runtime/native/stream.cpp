#include "stream.hpp"

namespace vkops {
namespace {

// A batch this large is worth a submit when the GPU is about to run dry.
constexpr uint64_t EAGER_WORK = 8ull << 20;
constexpr uint32_t EAGER_LENGTH = 32;
// No batch grows past this, which a slow GPU of its kind still finishes well inside a desktop's watchdog.
constexpr uint64_t MAX_WORK = 4ull << 30, MAX_DISCRETE_WORK = 16ull << 30;
constexpr uint32_t MAX_LENGTH = 256;

using Stage = vk::PipelineStageFlagBits;
using Use = vk::AccessFlagBits;

// Any Vulkan commands, as a Kompute operation. Its Sequence keeps it, and so what it captured, alive.
template <class F> class Command final : public kp::OpBase {
public:
  explicit Command(F body) : body_(std::move(body)) {}
  void record(const vk::CommandBuffer &commands) override { body_(commands); }
  // Only Sequence::eval calls these, and batches are submitted without it.
  void preEval(const vk::CommandBuffer &) override {}
  void postEval(const vk::CommandBuffer &) override {}

private:
  F body_;
};

template <class F> void append(kp::Sequence &sequence, F body) {
  sequence.record(std::make_shared<Command<F>>(std::move(body)));
}

void barrier(const vk::CommandBuffer &commands, vk::PipelineStageFlags stages, vk::AccessFlags uses) {
  commands.pipelineBarrier(Stage::eComputeShader | Stage::eTransfer, stages, {},
                           vk::MemoryBarrier(Use::eShaderWrite | Use::eTransferWrite, uses), nullptr, nullptr);
}

void device_barrier(const vk::CommandBuffer &commands) {
  barrier(commands, Stage::eComputeShader | Stage::eTransfer,
          Use::eShaderRead | Use::eShaderWrite | Use::eTransferRead | Use::eTransferWrite);
}

} // namespace

Stream::Stream(std::shared_ptr<Context> context, const Block &tables)
    : context_(std::move(context)), tables_(tables),
      max_work_(context_->adapter.kind == "discrete" ? MAX_DISCRETE_WORK : MAX_WORK) {
  const vk::SemaphoreTypeCreateInfo timeline(vk::SemaphoreType::eTimeline, 0);
  timeline_ = context_->device->createSemaphoreUnique(vk::SemaphoreCreateInfo().setPNext(&timeline));
}

Stream::~Stream() {
  // An error here means a lost device, which has stopped working too.
  (void)VULKAN_HPP_DEFAULT_DISPATCHER.vkDeviceWaitIdle(*context_->device);
}

std::shared_ptr<kp::Sequence> Stream::take_sequence() {
  if (!spare_sequences_.empty()) {
    auto sequence = std::move(spare_sequences_.back());
    spare_sequences_.pop_back();
    return sequence;
  }
  std::shared_ptr<kp::Sequence> sequence;
  in_kompute("starting a batch", [&] {
    sequence =
        std::make_shared<kp::Sequence>(context_->physical, context_->device, context_->queue, context_->queue_family);
  });
  return sequence;
}

template <class F> void Stream::record(const std::vector<Access> &accesses, uint64_t work, F &&command) {
  if (!open_.sequence) {
    auto sequence = take_sequence();
    append(*sequence, [this](const vk::CommandBuffer &commands) { open_.commands = commands; });
    open_.sequence = std::move(sequence);
  }
  // A profile shows each kernel alone.
  if ((hazards_.needs_barrier(accesses) && barriers) || profiling)
    append(*open_.sequence, &device_barrier);
  append(*open_.sequence, std::forward<F>(command));
  open_.work += work;
  open_.length++;
}

std::pair<std::byte *, uint64_t> Stream::reserve_tables(uint64_t bytes) {
  if (table_bytes_.size() + bytes > TABLE_BYTES)
    flush();
  const uint64_t offset = table_bytes_.size();
  table_bytes_.resize(offset + bytes);
  return {table_bytes_.data() + offset, tables_.address() + offset};
}

void Stream::dispatch(const std::shared_ptr<Pipeline> &pipeline, const kp::Workgroup &groups, std::byte *push,
                      const std::vector<Access> &accesses, uint64_t work) {
  pipeline->algorithm.setWorkgroup(groups);
  pipeline->algorithm.setPushConstants(push, PUSH_BYTES, 1);
  record(accesses, work, [this, pipeline](const vk::CommandBuffer &commands) {
    const uint32_t query = 2 * uint32_t(open_.timed.size());
    if (profiling && !open_.timestamps) {
      open_.timestamps = context_->device->createQueryPoolUnique({{}, vk::QueryType::eTimestamp, 2 * MAX_LENGTH});
      commands.resetQueryPool(*open_.timestamps, 0, 2 * MAX_LENGTH);
    }
    if (std::exchange(open_.bound, pipeline.get()) != pipeline.get())
      pipeline->algorithm.recordBindCore(commands);
    pipeline->algorithm.recordBindPush(commands);
    if (profiling)
      commands.writeTimestamp(Stage::eBottomOfPipe, *open_.timestamps, query);
    pipeline->algorithm.recordDispatch(commands);
    if (profiling) {
      commands.writeTimestamp(Stage::eBottomOfPipe, *open_.timestamps, query + 1);
      open_.timed.push_back(pipeline->name);
    }
  });
}

void Stream::copy(Block &from, uint64_t from_offset, Block &to, uint64_t to_offset, uint64_t bytes) {
  const uint64_t source = from.address() + from_offset, target = to.address() + to_offset;
  record({{source, source + bytes, false}, {target, target + bytes, true}}, 2 * bytes,
         [&](const vk::CommandBuffer &commands) {
           commands.copyBuffer(*from.slab->buffer, *to.slab->buffer,
                               vk::BufferCopy(from.offset + from_offset, to.offset + to_offset, bytes));
         });
  from.last_use = to.last_use = open_value();
}

void Stream::fill(Block &block, uint32_t word) {
  record({{block.address(), block.address() + block.size, true}}, block.size, [&](const vk::CommandBuffer &commands) {
    commands.fillBuffer(*block.slab->buffer, block.offset, block.size, word);
  });
  block.last_use = open_value();
}

void Stream::flush_if_due() {
  if (open_.work >= max_work_ || open_.length >= MAX_LENGTH) {
    flush();
  } else if (open_.work >= EAGER_WORK || (open_.length && open_.length % EAGER_LENGTH == 0)) {
    retire();
    if (flying_.size() < 2)
      flush();
  }
}

uint64_t Stream::flush() {
  if (open_.sequence) {
    failed = true;
    submit();
    failed = false;
  }
  table_bytes_.clear();
  return submitted_;
}

void Stream::submit() {
  std::vector<vk::CommandBuffer> buffers;
  if (!table_bytes_.empty()) {
    open_.prologue = take_sequence();
    append(*open_.prologue, [&](const vk::CommandBuffer &commands) {
      buffers.push_back(commands);
      device_barrier(commands);
      commands.updateBuffer(*tables_.slab->buffer, tables_.offset, table_bytes_.size(), table_bytes_.data());
      device_barrier(commands);
    });
    open_.prologue->end();
  }
  append(*open_.sequence, [](const vk::CommandBuffer &commands) { barrier(commands, Stage::eHost, Use::eHostRead); });
  open_.sequence->end();
  buffers.push_back(open_.commands);

  open_.value = open_value();
  const auto signal = vk::TimelineSemaphoreSubmitInfo().setSignalSemaphoreValues(open_.value);
  context_->queue->submit(
      vk::SubmitInfo().setCommandBuffers(buffers).setSignalSemaphores(*timeline_).setPNext(&signal));
  submitted_ = open_.value;
  flying_.push_back(std::exchange(open_, {}));
}

uint64_t Stream::retire() {
  if (flying_.empty())
    return submitted_;
  const uint64_t completed = context_->device->getSemaphoreCounterValue(*timeline_);
  for (; !flying_.empty() && flying_.front().value <= completed; flying_.pop_front()) {
    const Batch &batch = flying_.front();
    if (!batch.timed.empty())
      read_timestamps(batch);
    for (const auto &sequence : {batch.prologue, batch.sequence})
      if (sequence) {
        sequence->clear();
        spare_sequences_.push_back(sequence);
      }
  }
  return completed;
}

void Stream::read_timestamps(const Batch &batch) {
  const uint32_t count = 2 * uint32_t(batch.timed.size());
  const auto ticks =
      context_->device
          ->getQueryPoolResults<uint64_t>(*batch.timestamps, 0, count, count * sizeof(uint64_t), sizeof(uint64_t),
                                          vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait)
          .value;
  // Durations are scaled apart from the clock's reading, which a double cannot hold exactly.
  const double period = context_->adapter.timestamp_period;
  const auto origin = uint64_t(double(ticks[0]) * period);
  const auto nanoseconds = [&](size_t i) { return origin + uint64_t(double(ticks[i] - ticks[0]) * period); };
  for (size_t i = 0; i < batch.timed.size(); i++)
    timings.emplace_back(batch.timed[i], nanoseconds(2 * i), nanoseconds(2 * i + 1));
}

bool Stream::reached(uint64_t value, uint64_t timeout_ns) const {
  if (timeout_ns == 0)
    return context_->device->getSemaphoreCounterValue(*timeline_) >= value;
  return context_->device->waitSemaphores(vk::SemaphoreWaitInfo({}, *timeline_, value), timeout_ns) ==
         vk::Result::eSuccess;
}

} // namespace vkops
