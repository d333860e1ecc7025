#include "stream.hpp"

namespace vkops {
namespace {

// A batch this large is worth a submit when the GPU is about to run dry.
constexpr double EAGER_WORK = 8 << 20;
// Between a program's launches, unless the GPU is known to be idle, it must also outlast the submit.
constexpr double EAGER_WORK_WITHIN = 128 << 20;
constexpr uint32_t EAGER_LENGTH = 32, MAX_LENGTH = 256;
// A piece's base and size together stay within the 65,535 workgroups that Vulkan promises on an axis.
constexpr uint64_t MAX_PIECE = 1 << 15, MAX_BASE = 65534;
// Each batch holds a command pool, so a launch of more pieces than this waits for the earlier ones.
constexpr size_t MAX_FLYING = 1024;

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

Stream::Stream(std::shared_ptr<Context> context, const Block &tables) : context_(std::move(context)), tables_(tables) {
  const vk::SemaphoreTypeCreateInfo timeline(vk::SemaphoreType::eTimeline, 0);
  timeline_ = context_->device->createSemaphoreUnique(vk::SemaphoreCreateInfo().setPNext(&timeline));
}

Stream::~Stream() {
  // An error here means a lost device, which has stopped working too.
  (void)VULKAN_HPP_DEFAULT_DISPATCHER.vkDeviceWaitIdle(*context_->device);
}

kp::Sequence &Stream::add_sequence() {
  std::shared_ptr<kp::Sequence> sequence;
  if (spare_sequences_.empty()) {
    in_kompute("starting a batch", [&] {
      sequence =
          std::make_shared<kp::Sequence>(context_->physical, context_->device, context_->queue, context_->queue_family);
    });
  } else {
    sequence = std::move(spare_sequences_.back());
    spare_sequences_.pop_back();
  }
  append(*sequence, [this](const vk::CommandBuffer &commands) { open_.commands.push_back(commands); });
  open_.bound = nullptr;
  return *open_.sequences.emplace_back(std::move(sequence));
}

template <class F> void Stream::record(const std::vector<Access> &accesses, const Work &work, F &&command) {
  kp::Sequence &sequence = open_.sequences.empty() ? add_sequence() : *open_.sequences.back();
  // A profile shows each kernel alone.
  if ((!accesses.empty() && hazards_.needs_barrier(accesses) && barriers) || profiling)
    append(sequence, &device_barrier);
  append(sequence, std::forward<F>(command));
  open_.work = open_.work + work;
  open_.length++;
}

std::pair<std::byte *, uint64_t> Stream::reserve_tables(uint64_t bytes) {
  if (table_bytes_.size() + bytes > TABLE_BYTES)
    flush();
  const uint64_t offset = table_bytes_.size();
  table_bytes_.resize(offset + bytes);
  return {table_bytes_.data() + offset, tables_.address() + offset};
}

// Shaders number a workgroup y * gl_NumWorkGroups.x + x, so a piece's base makes its numbers go on from the last's.
Piece Stream::next_piece(const kp::Workgroup &grid, const Work &work, bool divisible, uint64_t &done) {
  const uint64_t total = uint64_t(grid[0]) * grid[1] * grid[2], left = total - done;
  const uint64_t least = std::max<uint64_t>(budget.cores, total / MAX_BASE + 1);
  Piece piece{{}, grid, work, done == 0};
  uint64_t count = left;
  if (done || (divisible && budget.share(work) > 1 && 2 * least <= std::min(total, MAX_PIECE))) {
    await_room();
    const auto allowed = uint64_t(std::min(double(total) / budget.share(work), double(MAX_PIECE)));
    count = std::min(std::max(allowed / least, uint64_t(1)) * least, left);
    if (count < left && left - count < least)
      count = left <= MAX_PIECE ? left : left / 2;
    piece.base = {uint32_t(done % count), uint32_t(done / count), 0};
    piece.groups = {uint32_t(count), 1, 1};
    piece.work = work * (double(count) / double(total));
    splits += done > 0;
  }
  if (budget.share(open_.work + piece.work) > 1 || open_.length >= MAX_LENGTH)
    flush();
  done += count;
  return piece;
}

void Stream::dispatch(const std::shared_ptr<Pipeline> &pipeline, const Piece &piece, std::byte *push,
                      const std::vector<Access> &accesses) {
  const auto run = [this, pipeline, &piece](const vk::CommandBuffer &commands) {
    if (std::exchange(open_.bound, pipeline.get()) != pipeline.get())
      pipeline->algorithm.recordBindCore(commands);
    pipeline->algorithm.recordBindPush(commands);
    if (piece.first)
      pipeline->algorithm.recordDispatch(commands);
    else
      commands.dispatchBase(piece.base[0], piece.base[1], 0, piece.groups[0], 1, 1);
  };
  pipeline->algorithm.setWorkgroup(piece.groups);
  pipeline->algorithm.setPushConstants(push, PUSH_BYTES, 1);
  if (!piece.ends_early)
    open_.certain = open_.certain + piece.work;
  if (!profiling)
    return record(accesses, piece.work, run);
  const uint32_t query = 2 * uint32_t(open_.timed.size());
  record(accesses, piece.work, [this](const vk::CommandBuffer &commands) {
    if (!open_.timestamps) {
      open_.timestamps = context_->device->createQueryPoolUnique({{}, vk::QueryType::eTimestamp, 2 * MAX_LENGTH});
      commands.resetQueryPool(*open_.timestamps, 0, 2 * MAX_LENGTH);
    }
  });
  write_timestamp(query);
  append(*open_.sequences.back(), run);
  write_timestamp(query + 1);
  open_.timed.push_back(piece.first ? pipeline->name : "");
}

void Stream::write_timestamp(uint32_t query) {
  append(*open_.sequences.back(), [&](const vk::CommandBuffer &commands) {
    commands.writeTimestamp(Stage::eBottomOfPipe, *open_.timestamps, query);
  });
  if (defers_timestamps)
    add_sequence();
}

void Stream::copy(Block &from, uint64_t from_offset, Block &to, uint64_t to_offset, uint64_t bytes) {
  const uint64_t source = from.address() + from_offset, target = to.address() + to_offset;
  record({{source, source + bytes, false}, {target, target + bytes, true}}, {2.0 * bytes},
         [&](const vk::CommandBuffer &commands) {
           commands.copyBuffer(*from.slab->buffer, *to.slab->buffer,
                               vk::BufferCopy(from.offset + from_offset, to.offset + to_offset, bytes));
         });
  from.last_use = to.last_use = open_value();
}

void Stream::fill(Block &block, uint32_t word) {
  record({{block.address(), block.address() + block.size, true}}, {double(block.size)},
         [&](const vk::CommandBuffer &commands) {
           commands.fillBuffer(*block.slab->buffer, block.offset, block.size, word);
         });
  block.last_use = open_value();
}

void Stream::await_room() {
  while (retire(), flying_.size() >= MAX_FLYING)
    reached(flying_.front().value, UINT64_MAX);
}

void Stream::flush_if_due(bool more) {
  const double enough = more && !flying_.empty() ? EAGER_WORK_WITHIN : EAGER_WORK;
  if (budget.share(open_.work) >= 1 || open_.length >= MAX_LENGTH) {
    flush();
  } else if (open_.work.all >= enough || (open_.length && open_.length % EAGER_LENGTH == 0)) {
    retire();
    if (flying_.size() < 2)
      flush();
  }
}

uint64_t Stream::flush() {
  if (!open_.sequences.empty()) {
    failed = true;
    submit();
    failed = false;
  }
  table_bytes_.clear();
  return submitted_;
}

void Stream::submit() {
  append(*open_.sequences.back(),
         [](const vk::CommandBuffer &commands) { barrier(commands, Stage::eHost, Use::eHostRead); });
  if (!table_bytes_.empty()) {
    append(add_sequence(), [&](const vk::CommandBuffer &commands) {
      device_barrier(commands);
      commands.updateBuffer(*tables_.slab->buffer, tables_.offset, table_bytes_.size(), table_bytes_.data());
      device_barrier(commands);
    });
    std::rotate(open_.commands.rbegin(), open_.commands.rbegin() + 1, open_.commands.rend());
  }
  for (const auto &sequence : open_.sequences)
    sequence->end();

  open_.value = open_value();
  open_.submitted = std::chrono::steady_clock::now();
  const auto signal = vk::TimelineSemaphoreSubmitInfo().setSignalSemaphoreValues(open_.value);
  context_->queue->submit(
      vk::SubmitInfo().setCommandBuffers(open_.commands).setSignalSemaphores(*timeline_).setPNext(&signal));
  submitted_ = open_.value;
  flying_.push_back(std::exchange(open_, {}));
}

uint64_t Stream::retire() {
  if (flying_.empty())
    return submitted_;
  const uint64_t completed = context_->device->getSemaphoreCounterValue(*timeline_);
  const auto start = flying_.front().submitted;
  Work finished;
  for (; !flying_.empty() && flying_.front().value <= completed; flying_.pop_front()) {
    const Batch &batch = flying_.front();
    finished = finished + batch.certain;
    if (!batch.timed.empty())
      read_timestamps(batch);
    // The last spare is taken first, so a long command buffer's memory serves a long one again.
    for (auto sequence = batch.sequences.rbegin(); sequence != batch.sequences.rend(); ++sequence) {
      (*sequence)->clear();
      if (spare_sequences_.size() < MAX_LENGTH)
        spare_sequences_.push_back(*sequence);
    }
  }
  if (finished.all > 0)
    budget.observe(finished, std::chrono::steady_clock::now() - start);
  return completed;
}

void Stream::read_timestamps(const Batch &batch) {
  const uint32_t count = 2 * uint32_t(batch.timed.size());
  const auto stamps =
      context_->device
          ->getQueryPoolResults<uint64_t>(*batch.timestamps, 0, count, count * sizeof(uint64_t), sizeof(uint64_t),
                                          vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait)
          .value;
  const auto nanoseconds = [&](uint64_t stamp) {
    ticks_ += ticks_between(last_tick_.value_or(stamp), stamp, context_->timestamp_bits);
    last_tick_ = stamp;
    return uint64_t(double(ticks_) * context_->adapter.timestamp_period);
  };
  for (size_t i = 0; i < batch.timed.size(); i++) {
    const uint64_t start = nanoseconds(stamps[2 * i]), end = nanoseconds(stamps[2 * i + 1]);
    if (!batch.timed[i].empty())
      timings.emplace_back(batch.timed[i], start, end);
    else if (!timings.empty())
      std::get<2>(timings.back()) += end - start;
  }
}

bool Stream::reached(uint64_t value, uint64_t timeout_ns) const {
  if (timeout_ns == 0)
    return context_->device->getSemaphoreCounterValue(*timeline_) >= value;
  return context_->device->waitSemaphores(vk::SemaphoreWaitInfo({}, *timeline_, value), timeout_ns) ==
         vk::Result::eSuccess;
}

} // namespace vkops
