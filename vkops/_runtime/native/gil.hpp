// Native work without the GIL, which a daemon thread may still be doing when Python exits.
#pragma once

#include "device.hpp"

#include <Python.h>

#include <chrono>
#include <thread>

namespace vkops {

// A signal handler has raised, and its Python exception is set.
struct Interrupted : std::exception {};

class WithoutGil {
public:
  WithoutGil() { release(); }
  WithoutGil(const WithoutGil &) = delete;
  ~WithoutGil() noexcept(false) { retake(); }

  // For Py_AtExit. The driver's own exit handlers come next, and free what these threads use.
  static void await_all() {
    while (working_ && !forked)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  const Interrupt check_signals = [this] {
    retake();
    const bool raised = PyErr_CheckSignals();
    release();
    if (raised)
      throw Interrupted();
  };

private:
  // Before 3.14, an exiting Python ends a thread that asks for the GIL by unwinding its stack. That would
  // abort the process at the first noexcept frame, so the thread stops here instead.
  struct StopUnwinding {
    bool armed = true;
    ~StopUnwinding() {
      while (armed)
        std::this_thread::sleep_for(std::chrono::hours(1));
    }
  };

  void release() {
    working_++;
    thread_ = PyEval_SaveThread();
  }

  void retake() {
    working_--;
    StopUnwinding stop;
    PyEval_RestoreThread(thread_);
    stop.armed = false;
  }

  static inline std::atomic<int> working_ = 0;
  PyThreadState *thread_;
};

} // namespace vkops
