/* A plug-in over host memory, on whose "GPU" every kernel doubles four floats. */
#include <camber/camber.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* allocate(void* c, const camber_allocation* a, void** memory) {
  *memory = malloc(a->size);
  return NULL;
}
static const char* put(void* c, void* memory, size_t at, const void* data, size_t size) {
  memcpy((char*)memory + at, data, size);
  return NULL;
}
static const char* get(void* c, void* memory, size_t at, void* data, size_t size) {
  memcpy(data, (char*)memory + at, size);
  return NULL;
}
static const char* load(void* c, const void* code, size_t size, const char* symbol, void** kernel) {
  *kernel = malloc(1);
  return memcmp(code, "\177ELF", 4) == 0 ? NULL : "it is no code object";
}
static const char* rebind(void* c, void* recording, size_t index, const camber_launch* launch) {
  for (size_t i = 0; i < launch->argument_count; ++i) {
    const camber_argument* each = &launch->arguments[i];
    ((char**)recording)[each->is_written] = (char*)each->memory + each->offset;
  }
  return NULL;
}
static const char* record(void* c, const camber_launch* launches, size_t count, void** recording) {
  return rebind(c, *recording = malloc(2 * sizeof(float*)), 0, launches);
}
static const char* submit(void* trouble, void* recording) {
  for (int i = 0; i < 4; ++i) ((float**)recording)[1][i] = 2 * ((float**)recording)[0][i];
  return *(const char**)trouble;
}
static const char* poll(void* c, int* is_idle) {
  *is_idle = 1;
  return NULL;
}
static const char* wait(void* c) { return NULL; }
static void release(void* c, void* handle) { free(handle); }

int main(int count, char** words) {
  static const char* trouble;
  const char* target = "amd:gfx1200";
  camber_driver driver = CAMBER_DRIVER_INIT;
  driver.context = &trouble, driver.name = "mine:0", driver.description = "a pretence";
  driver.targets = &target, driver.target_count = 1, driver.takes_offsets = 1;
  driver.allocate = allocate, driver.write = put, driver.read = get, driver.load = load, driver.record = record;
  driver.rebind = rebind, driver.submit = submit, driver.poll = poll, driver.wait = wait;
  if (camber_plug_in(&driver) == CAMBER_BAD_INPUT) puts(camber_last_error());
  driver.release = release;
  camber_load_options options = CAMBER_LOAD_OPTIONS_INIT;
  options.device = "mine:0";
  camber_session* session;
  if (camber_plug_in(&driver) || camber_session_create(words[1], &options, &session)) return puts(camber_last_error());

  float x[4] = {1, 2, 3, 4}, y[4] = {0};
  const camber_input input = {x, sizeof x};
  const camber_output output = {y, sizeof y};
  if (camber_session_step(session, &input, 1, &output, 1) == CAMBER_OK) printf("%g %g\n", y[0], y[3]);
  trouble = "it is too hot";
  if (camber_session_step(session, &input, 1, &output, 1) == CAMBER_DEVICE) puts(camber_last_error());
  camber_session_destroy(session);
}
