// The Python binding. _native.pyi documents it.
#include "gil.hpp"
#include "program.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstring>

namespace nb = nanobind;
using namespace vkops;

namespace {

// The bytes of a contiguous Python buffer.
struct HostBytes : Py_buffer {
  HostBytes(nb::handle owner, int flags) {
    if (PyObject_GetBuffer(owner.ptr(), this, flags))
      throw nb::python_error();
  }
  ~HostBytes() { PyBuffer_Release(this); }
  std::byte *data() const { return static_cast<std::byte *>(buf); }
};

// In a forked child, destroying a Vulkan object would reach into the parent's driver.
template <class T, class... Args> std::shared_ptr<T> make_fork_safe(Args &&...args) {
  return {new T(std::forward<Args>(args)...), [](T *object) {
            if (!forked)
              delete object;
          }};
}

void translate(const std::exception_ptr &thrown, void *) {
  const auto raise = [](const char *type, const char *message) {
    PyErr_SetString(nb::module_::import_("vkops._errors").attr(type).ptr(), message);
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const Interrupted &) {
    // The exception is set already.
  } catch (const OutOfMemory &error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  } catch (const LinAlgError &error) {
    PyErr_SetString(nb::module_::import_("numpy.linalg").attr("LinAlgError").ptr(), error.what());
  } catch (const DeviceLost &error) {
    raise("DeviceError", error.what());
  } catch (const vk::SystemError &error) {
    if (error.code() == vk::Result::eErrorOutOfDeviceMemory || error.code() == vk::Result::eErrorOutOfHostMemory)
      PyErr_SetString(PyExc_MemoryError, error.what());
    else
      raise("DeviceError", error.what());
  }
}

// A list of tuples as a vector of the structs that have the same fields.
template <class T, class... Fields> std::vector<T> structs(nb::handle rows) {
  std::vector<T> result;
  for (const nb::handle row : rows)
    result.push_back(std::apply([](auto... fields) { return T{fields...}; }, nb::cast<std::tuple<Fields...>>(row)));
  return result;
}

Launch read_launch(nb::handle record) {
  const HostBytes bytes(record.attr("data"), PyBUF_SIMPLE);
  // Not a pointer that owns the Python object: batches drop theirs under the device's lock, without the GIL.
  return {nb::cast<Pipeline &>(record.attr("pipeline")).shared_from_this(),
          nb::cast<kp::Workgroup>(record.attr("groups")),
          {bytes.data(), bytes.data() + bytes.len},
          structs<Launch::Pointer, uint32_t, uint32_t, int64_t, int64_t, int64_t, bool>(record.attr("pointers")),
          structs<Launch::Scalar, uint32_t, uint32_t, uint32_t, uint32_t>(record.attr("scalars")),
          structs<Launch::Table, uint32_t, uint32_t>(record.attr("tables")),
          nb::cast<std::vector<uint32_t>>(record.attr("faults")),
          nb::cast<std::optional<uint32_t>>(record.attr("skips")),
          std::make_shared<std::string>(nb::cast<std::string>(record.attr("message"))),
          {nb::cast<double>(record.attr("work")), nb::cast<double>(record.attr("float64_work"))},
          nb::cast<bool>(record.attr("divisible")),
          nb::cast<bool>(record.attr("ends_early")),
          nb::cast<uint32_t>(record.attr("repeats"))};
}

Resources read_resources(nb::handle record) {
  return {nb::cast<uint32_t>(record.attr("queue_family")), nb::cast<MemoryTypes>(record.attr("arrays")),
          nb::cast<MemoryTypes>(record.attr("staging")), nb::cast<bool>(record.attr("budgeted")),
          nb::cast<bool>(record.attr("frees_when_idle")), nb::cast<uint64_t>(record.attr("max_allocation"))};
}

struct Patcher {
  Program program;
  std::vector<Place> places;
};

Patcher patcher_of(const Program &program, const std::vector<std::tuple<std::string, uint32_t, uint32_t>> &places) {
  static const std::map<std::string, Place::Field> fields{
      {"size", Place::SIZE},         {"groups", Place::GROUPS}, {"work", Place::WORK},
      {"offset", Place::OFFSET},     {"begin", Place::BEGIN},   {"float64_work", Place::FLOAT64_WORK},
      {"end", Place::END},           {"unsigned", Place::UNSIGNED_WORD}, {"signed", Place::SIGNED_WORD}};
  Patcher patcher{program, {}};
  for (const auto &[field, launch, index] : places)
    patcher.places.push_back({fields.at(field), launch, index});
  return patcher;
}

std::vector<Buffer> run(const Program &program, const nb::list &values) {
  std::vector<Operand> operands(values.size() / 2);
  for (size_t i = 0; i < operands.size(); i++) {
    const nb::object value = values[2 * i];
    if (nb::isinstance<Buffer>(value)) {
      operands[i] = {nb::inst_ptr<Buffer>(value), nb::cast<uint64_t>(values[2 * i + 1])};
    } else {
      const HostBytes scalar(value, PyBUF_SIMPLE);
      std::memcpy(operands[i].scalar.data(), scalar.buf, std::min(size_t(scalar.len), operands[i].scalar.size()));
    }
  }
  bool behind = false;
  auto buffers = [&] {
    std::optional<WithoutGil> released;
    if (program.is_long)
      released.emplace();
    return program.run(operands, behind);
  }();
  if (behind) {
    WithoutGil released;
    program.device->throttle(released.check_signals);
  }
  return buffers;
}

} // namespace

NB_MODULE(_native, m) {
  Py_AtExit([] {
    if (!forked)
      Pipeline::stop_threads();
    WithoutGil::await_all();
  });
  // Arrays that are alive at exit are no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);

  m.attr("PUSH_BYTES") = PUSH_BYTES;
  m.attr("BATCH_SECONDS") = Budget::BATCH_SECONDS;
  m.def("mark_forked", [] { forked = true; });
  m.def("is_forked", [] { return forked; });
  m.def("no_memory", [] { return Buffer(nullptr, nullptr, 0); });
  m.def("ticks_between", ticks_between);
  m.def("inject_fault", inject_fault);
  m.def("inject_delay", inject_delay);
  m.def("list_adapters", [](uintptr_t get_proc_address, bool validate) {
    return list_adapters(make_fork_safe<Instance>(get_proc_address, validate));
  });

  nb::class_<Adapter>(m, "Adapter")
      .def_ro("name", &Adapter::name)
      .def_ro("kind", &Adapter::kind)
      .def_ro("driver", &Adapter::driver)
      .def_ro("cache_id", &Adapter::cache_id)
      .def_ro("api_version", &Adapter::api_version)
      .def_ro("missing", &Adapter::missing)
      .def_ro("features", &Adapter::features)
      .def_ro("limits", &Adapter::limits)
      .def_ro("hardware", &Adapter::hardware)
      .def_ro("memory_types", &Adapter::memory_types)
      .def_ro("queue_families", &Adapter::queue_families)
      .def_prop_ro("tells_budget", &Adapter::tells_budget)
      .def_prop_ro("heaps", &Adapter::heaps)
      .def_prop_ro("matrix_tiles",
                   [](const Adapter &adapter) {
                     require_unforked();
                     return adapter.matrix_tiles();
                   })
      .def("open", [](const Adapter &adapter, const std::set<std::string> &features, nb::handle chosen, uint64_t limit,
                      bool poison) {
        require_unforked();
        const Resources resources = read_resources(chosen);
        WithoutGil released;
        return make_fork_safe<Device>(adapter, features, resources, limit, poison);
      });

  nb::class_<Buffer>(m, "Buffer", nb::is_weak_referenceable())
      .def_ro("size", &Buffer::size)
      .def_rw("version", &Buffer::version)
      .def_rw("read_only", &Buffer::read_only);
  nb::class_<Pipeline>(m, "Pipeline", nb::is_weak_referenceable())
      .def_ro("name", &Pipeline::name)
      .def_prop_ro("ready", [](const Pipeline &pipeline) { return pipeline.ready.load(); })
      .def("abandon",
           [](Pipeline &pipeline) {
             if (!forked)
               pipeline.abandon();
           })
      .def("take_cache", [](Pipeline &pipeline) {
        require_unforked();
        const std::string data = pipeline.take_cache();
        return nb::bytes(data.data(), data.size());
      });
  nb::class_<Program>(m, "Program").def("run", run).def("equals", &Program::operator==).def("patcher", patcher_of);
  nb::class_<Patcher>(m, "Patcher").def("patched", [](const Patcher &patcher, const std::vector<int64_t> &numbers) {
    return patcher.program.patched(patcher.places, numbers);
  });

  nb::class_<Device>(m, "Device")
      .def("allocate", &Device::allocate)
      .def("upload",
           [](Device &device, const Buffer &buffer, nb::handle source) {
             const HostBytes bytes(source, PyBUF_SIMPLE);
             WithoutGil released;
             device.upload(buffer, bytes.data(), bytes.len, released.check_signals);
           })
      .def("download",
           [](Device &device, const Buffer &buffer, uint64_t offset, nb::handle target) {
             const HostBytes bytes(target, PyBUF_WRITABLE);
             WithoutGil released;
             device.download(buffer, offset, bytes.data(), bytes.len, released.check_signals);
           })
      .def("start_pipeline",
           [](Device &device, const std::string &name, const nb::bytes &code, const std::vector<uint32_t> &constants,
              uint32_t subgroup_size, const nb::bytes &cache) {
             Pipeline::Source source{std::vector<uint32_t>(code.size() / 4), constants, subgroup_size,
                                     std::string(cache.c_str(), cache.size())};
             std::memcpy(source.spirv.data(), code.c_str(), 4 * source.spirv.size());
             return device.checked([&] {
               auto pipeline = make_fork_safe<Pipeline>(device.context, name, std::move(source));
               pipeline->start();
               return pipeline;
             });
           })
      .def("await_pipeline",
           [](Device &device, Pipeline &pipeline, double seconds) {
             WithoutGil released;
             return device.checked([&] { return pipeline.wait(std::chrono::duration<double>(seconds)); });
           })
      .def("program",
           [](Device &device, uint32_t operands, std::vector<uint64_t> sizes, std::vector<uint32_t> results,
              const nb::list &records) {
             std::vector<Launch> launches;
             for (const nb::handle record : records)
               launches.push_back(read_launch(record));
             return Program(device.shared_from_this(), operands, std::move(sizes), std::move(results),
                            std::move(launches));
           })
      .def("synchronize", [](Device &device) { device.synchronize(WithoutGil().check_signals); })
      .def("empty_cache", [](Device &device) { device.empty_cache(WithoutGil().check_signals); })
      .def("take_unraised", &Device::take_unraised)
      .def("set_budget",
           [](Device &device, double all, double float64, double ceiling, uint32_t cores, double float64_speed) {
             device.with_stream([&](Stream &stream) { stream.budget = {{all, float64}, ceiling, cores, float64_speed}; });
           })
      .def("budget",
           [](Device &device) {
             return device.with_stream([](Stream &stream) {
               return std::tuple(stream.budget.limit.all, stream.budget.limit.float64, stream.splits);
             });
           })
      .def("defer_timestamps",
           [](Device &device, bool on) { device.with_stream([&](Stream &stream) { stream.defers_timestamps = on; }); })
      // Makes results wrong on a real GPU, to show that a test would notice.
      .def("omit_barriers", [](Device &device) { device.with_stream([](Stream &stream) { stream.barriers = false; }); })
      .def("memory_stats", &Device::memory_stats)
      .def("reset_peak", &Device::reset_peak)
      .def("set_profiling", &Device::set_profiling)
      .def("take_timings", &Device::take_timings);

  nb::class_<Hazards>(m, "Hazards").def(nb::init<>()).def("needs_barrier", [](Hazards &hazards, nb::handle accesses) {
    return hazards.needs_barrier(structs<Access, uint64_t, uint64_t, bool>(accesses));
  });
}
