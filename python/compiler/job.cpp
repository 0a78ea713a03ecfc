#include "job.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/cancellation.h"
#include "tank/tree/machine.h"

namespace camber::python {
namespace {

using Clock = std::chrono::steady_clock;
using Call = std::function<void()>;

constexpr std::chrono::milliseconds kProgressInterval(50);

class Job {
 public:
  explicit Job(nb::handle watcher) : watcher_(watcher) {}

  void run(const std::function<void(const Observer&)>& work) {
    attempt([] {});
    if (!raised_) {
      std::thread worker([&] { work_on(work); });
      while (serve()) continue;
      worker.join();
    }
    if (raised_) std::rethrow_exception(raised_);
    if (failure_) raise_failure();
  }

 private:
  // On the worker's threads.

  void work_on(const std::function<void(const Observer&)>& work) {
    try {
      const CancellationScope scope(stop_.get_token());
      work({std::bind_front(&Job::note, this), std::bind_front(&Job::progress, this)});
    } catch (...) {
      failure_ = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    is_over_ = true;
    changed_.notify_all();
  }

  void note(const std::string& text) {
    call_on_callers_thread([&] { watcher_.attr("note")(to_python(text)); });
  }

  void progress(std::string_view stage, int64_t done, int64_t total) {
    const bool is_news = stage != stage_ || (total > 0 && done == total);
    if (is_news || Clock::now() - reported_at_ >= kProgressInterval) {
      call_on_callers_thread([&] { watcher_.attr("progress")(to_python(stage), done, total); });
      stage_ = stage;
      reported_at_ = Clock::now();
    }
    if (stop_.stop_requested()) throw Cancelled();
  }

  void call_on_callers_thread(const Call& call) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_call_ == nullptr; });
    waiting_call_ = &call;
    changed_.notify_all();
    changed_.wait(lock, [&] { return waiting_call_ != &call; });
  }

  // On the caller's thread.

  // Returns whether the work goes on.
  bool serve() {
    const Call* call = nullptr;
    {
      const WithoutGil unlocked;
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, std::chrono::milliseconds(kCancellationPollMs),
                        [&] { return is_over_ || waiting_call_ != nullptr; });
      if (is_over_) return false;
      call = waiting_call_;
    }
    attempt(call != nullptr ? *call : [] {});
    if (call != nullptr) {
      const std::scoped_lock lock(mutex_);
      waiting_call_ = nullptr;
      changed_.notify_all();
    }
    return true;
  }

  void attempt(const Call& call) {
    if (raised_) return;
    try {
      call();
      handle_signals();
      watcher_.attr("poll")();
    } catch (const std::exception&) {
      raised_ = std::current_exception();
      stop_.request_stop();
    } catch (...) {
      sleep_until_exit();
    }
  }

  static void handle_signals() {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }

  // The kinds are those of the program's exit statuses.
  [[noreturn]] void raise_failure() const {
    handle_signals();  // Ctrl-C ends clang too, which is then not to blame
    try {
      std::rethrow_exception(failure_);
    } catch (const tank::Mismatch& mismatch) {
      PyErr_SetObject(nb::module_::import_("camber._errors").attr("MismatchError").ptr(),
                      to_python(mismatch.what()).ptr());
      throw nb::python_error();
    } catch (const Error&) {
      throw;
    } catch (const std::bad_alloc&) {
      fail(ErrorKind::Environment, "out of memory");
    } catch (const std::system_error& error) {
      fail(ErrorKind::Environment, "{}", printable(error.what()));
    } catch (const std::exception& error) {
      fail(ErrorKind::Internal, "internal error: {}", printable(error.what()));
    }
  }

  nb::handle watcher_;
  std::stop_source stop_;
  std::exception_ptr raised_;   // by Python
  std::exception_ptr failure_;  // of the work
  std::string stage_;
  Clock::time_point reported_at_;

  std::mutex mutex_;
  std::condition_variable changed_;
  const Call* waiting_call_ = nullptr;
  bool is_over_ = false;
};

}  // namespace

void run_job(nb::handle watcher, const std::function<void(const Observer&)>& work) { Job(watcher).run(work); }

}  // namespace camber::python
