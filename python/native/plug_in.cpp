// A camber.Driver's methods as the table of functions that the runtime takes. Each handle is a reference to an object.
#include <camber/camber.h>

#include "bindings.h"
#include "runtime/plug_in/registry.h"

namespace camber::python {
namespace {

nb::handle object_of(void* handle) { return static_cast<PyObject*>(handle); }

// Control-C is raised again once the runtime has returned, since a daemon would take a DeviceError for a fault.
template <class Work>
const char* guarded(void* context, const Work& work) noexcept {
  thread_local std::string cause;
  if (!nb::is_alive()) return "Python is exiting";
  bool has_failed = true;
  with_gil([&] {
    const nb::error_scope pending;  // a session may be destroyed while an exception is on its way
    try {
      work(object_of(context));
      has_failed = false;
    } catch (const nb::python_error& error) {
      cause = nb::str(error.value()).c_str();
      if (cause.empty()) cause = nb::type_name(error.type()).c_str();
      if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    } catch (const std::exception& error) {
      cause = error.what();
    }
  });
  return has_failed ? cause.c_str() : nullptr;
}

void* handle_for(nb::object object) { return object.is_none() ? nullptr : object.release().ptr(); }

nb::object view_of(const void* data, size_t size, int access) {
  return nb::steal(
      PyMemoryView_FromMemory(static_cast<char*>(const_cast<void*>(data)), static_cast<Py_ssize_t>(size), access));
}

nb::tuple to_tuple(const camber_launch& launch) {
  nb::list arguments;
  for (const camber_argument& each : std::span(launch.arguments, launch.argument_count)) {
    arguments.append(nb::make_tuple(object_of(each.memory), each.offset, each.is_written != 0));
  }
  return nb::make_tuple(object_of(launch.kernel), launch.blocks, launch.threads, arguments);
}

void add_memory_functions(camber_driver& table) {
  table.allocate = [](void* context, const camber_allocation* wanted, void** memory) {
    return guarded(context, [&](nb::handle driver) {
      *memory = handle_for(driver.attr("allocate")(wanted->size, wanted->width, wanted->height, wanted->channel_bytes));
    });
  };
  table.write = [](void* context, void* memory, size_t offset, const void* data, size_t size) {
    return guarded(context, [&](nb::handle driver) {
      driver.attr("write")(object_of(memory), offset, view_of(data, size, PyBUF_READ));
    });
  };
  table.read = [](void* context, void* memory, size_t offset, void* data, size_t size) {
    return guarded(context, [&](nb::handle driver) {
      driver.attr("read")(object_of(memory), offset, view_of(data, size, PyBUF_WRITE));
    });
  };
  table.map = [](void* context, const void* data, size_t size, void** memory) {
    return guarded(context, [&](nb::handle driver) {
      *memory = handle_for(driver.attr("map")(reinterpret_cast<uintptr_t>(data), size));
    });
  };
  table.release = [](void* context, void* handle) {
    guarded(context, [&](nb::handle driver) { driver.attr("release")(nb::steal(object_of(handle))); });
  };
}

void add_kernel_functions(camber_driver& table) {
  table.compile = [](void* context, const char* source, const void** binary, size_t* size) {
    return guarded(context, [&](nb::handle driver) {
      thread_local std::vector<uint8_t> kept;
      const BorrowedMemory built(driver.attr("compile")(source));
      kept.assign(built.bytes().begin(), built.bytes().end());
      *binary = kept.data();
      *size = kept.size();
    });
  };
  table.load = [](void* context, const void* binary, size_t size, const char* symbol, void** kernel) {
    return guarded(context, [&](nb::handle driver) {
      *kernel = handle_for(driver.attr("load")(nb::bytes(binary, size), symbol));
    });
  };
  table.record = [](void* context, const camber_launch* launches, size_t count, void** recording) {
    return guarded(context, [&](nb::handle driver) {
      nb::list all;
      for (const camber_launch& launch : std::span(launches, count)) all.append(to_tuple(launch));
      *recording = handle_for(driver.attr("record")(all));
    });
  };
  table.rebind = [](void* context, void* recording, size_t index, const camber_launch* launch) {
    return guarded(context,
                   [&](nb::handle driver) { driver.attr("rebind")(object_of(recording), index, to_tuple(*launch)); });
  };
  table.submit = [](void* context, void* recording) {
    return guarded(context, [&](nb::handle driver) { driver.attr("submit")(object_of(recording)); });
  };
  table.poll = [](void* context, int* is_idle) {
    return guarded(context, [&](nb::handle driver) { *is_idle = nb::cast<bool>(driver.attr("poll")()) ? 1 : 0; });
  };
  table.wait = [](void* context) { return guarded(context, [](nb::handle driver) { driver.attr("wait")(); }); };
}

void plug_in_driver(nb::handle driver, const std::string& name, const std::string& description,
                    const std::vector<std::string>& targets, bool takes_offsets, bool has_float64,
                    bool pins_mapped_memory, size_t image_row_alignment) {
  std::vector<const char*> target_names;
  for (const std::string& target : targets) target_names.push_back(target.c_str());
  camber_driver table = {
      sizeof table,   driver.ptr(),          name.c_str(),        description.c_str(),        target_names.data(),
      targets.size(), takes_offsets ? 1 : 0, has_float64 ? 1 : 0, pins_mapped_memory ? 1 : 0, image_row_alignment};
  add_memory_functions(table);
  add_kernel_functions(table);
  plug_in::add(table);
  driver.inc_ref();
}

}  // namespace

void bind_plug_in(nb::module_& module) { module.def("plug_in", plug_in_driver); }

}  // namespace camber::python
