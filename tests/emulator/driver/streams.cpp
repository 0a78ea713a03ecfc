// The driver's functions on streams and events.
#include "driver/streams.h"

namespace camber::emulator {

extern "C" {

Status cuStreamCreate(Stream** stream, unsigned /*flags*/) {
  return answer(__func__, Needs::Context, [&] { *stream = with_handle(std::make_shared<Stream>()); });
}

Status cuStreamDestroy_v2(Stream* stream) {
  return answer(__func__, Needs::Context, [&] { remove_handle(stream); });
}

Status cuStreamQuery(Stream* stream) {
  return answer(__func__, Needs::Context, [&] {
    if (!has_come(current_context().last_of(stream))) throw Status::NotReady;
  });
}

Status cuStreamSynchronize(Stream* stream) {
  return answer(__func__, Needs::Context, [&] { wait_for(current_context().last_of(stream)); });
}

Status cuEventCreate(Event** event, unsigned /*flags*/) {
  return answer(__func__, Needs::Context, [&] { *event = with_handle(std::make_shared<Event>()); });
}

Status cuEventDestroy_v2(Event* event) {
  return answer(__func__, Needs::Context, [&] { remove_handle(event); });
}

Status cuEventRecord(Event* event, Stream* stream) {
  return answer(__func__, Needs::Context, [&] {
    event->recording = current_context().enqueue(stream, [held = shared(event)] { held->stamp(); });
  });
}

Status cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return answer(__func__, Needs::Context, [&] {
    for (Event* event : {start, end}) {
      require(shared(event)->recording.valid(), Status::InvalidHandle, "timing an event that was never recorded");
      if (!has_come(event->recording)) throw Status::NotReady;
    }
    *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
  });
}

}  // extern "C"

}  // namespace camber::emulator
