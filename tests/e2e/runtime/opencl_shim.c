/* Stands before the OpenCL loader, to make the device lie about itself, fail, or show what it is asked.
 *
 *   SHIM_clGetDeviceInfo_102B=Mali-G78   answers that question so, with text or a number
 *   SHIM_clCreateBuffer=-4               fails that call with this result
 *   SHIM_LOG=1                           names some of the calls on stderr
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static void log_call(const char* call) {
  if (getenv("SHIM_LOG") != NULL) fprintf(stderr, "%s\n", call);
}

static int failure_of(const char* call) {
  char name[64];
  snprintf(name, sizeof name, "SHIM_%s", call);
  log_call(call);
  return getenv(name) == NULL ? 0 : atoi(getenv(name));
}

static int lies(const char* call, uint32_t question, size_t room, void* answer, size_t* size) {
  char name[64];
  snprintf(name, sizeof name, "SHIM_%s_%X", call, question);
  const char* text = getenv(name);
  if (text == NULL) return 0;
  char* end = NULL;
  const uint64_t number = strtoull(text, &end, 0);
  if (size != NULL) *size = strlen(text) + 1;
  if (answer != NULL) memcpy(answer, end == text ? (const void*)text : &number, room);
  return 1;
}

int clGetDeviceInfo(void* device, uint32_t question, size_t room, void* answer, size_t* size) {
  if (lies(__func__, question, room, answer, size)) return 0;
  return REAL(clGetDeviceInfo)(device, question, room, answer, size);
}

int clGetPlatformInfo(void* platform, uint32_t question, size_t room, void* answer, size_t* size) {
  if (lies(__func__, question, room, answer, size)) return 0;
  return REAL(clGetPlatformInfo)(platform, question, room, answer, size);
}

int clGetKernelWorkGroupInfo(void* kernel, void* device, uint32_t question, size_t room, void* answer, size_t* size) {
  if (lies(__func__, question, room, answer, size)) return 0;
  return REAL(clGetKernelWorkGroupInfo)(kernel, device, question, room, answer, size);
}

/* Names Qualcomm's hints, which the true driver would refuse. SHIM_clCreateContext fails only a call that has them. */
void* clCreateContext(const intptr_t* properties, uint32_t count, void* devices, void* notify, void* user,
                      int* result) {
  if (properties == NULL || properties[2] == 0)
    return REAL(clCreateContext)(properties, count, devices, notify, user, result);
  for (const intptr_t* hint = properties + 2; *hint != 0; hint += 2)
    fprintf(stderr, "hint %lX=%lX\n", hint[0], hint[1]);
  if ((*result = failure_of(__func__)) != 0) return NULL;
  const intptr_t platform[] = {properties[0], properties[1], 0};
  return REAL(clCreateContext)(platform, count, devices, notify, user, result);
}

void* clCreateBuffer(void* context, uint64_t flags, size_t size, void* host, int* result) {
  if ((*result = failure_of(__func__)) != 0) return NULL;
  if ((flags & 8) != 0) log_call("CL_MEM_USE_HOST_PTR");
  return REAL(clCreateBuffer)(context, flags, size, host, result);
}

void* clCreateProgramWithSource(void* context, uint32_t count, void* texts, void* sizes, int* result) {
  if ((*result = failure_of(__func__)) != 0) return NULL;
  return REAL(clCreateProgramWithSource)(context, count, texts, sizes, result);
}

void* clCreateProgramWithBinary(void* context, uint32_t count, void* devices, void* sizes, void* binaries, int* each,
                                int* result) {
  if ((*result = failure_of(__func__)) != 0) return NULL;
  return REAL(clCreateProgramWithBinary)(context, count, devices, sizes, binaries, each, result);
}

int clEnqueueNDRangeKernel(void* queue, void* kernel, uint32_t rank, void* offset, void* global, void* local,
                           uint32_t count, void* earlier, void* event) {
  const int failure = failure_of(__func__);
  if (failure != 0) return failure;
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, global, local, count, earlier, event);
}

int clGetEventInfo(void* event, uint32_t question, size_t room, void* answer, size_t* size) {
  if (lies(__func__, question, room, answer, size)) return 0;
  return REAL(clGetEventInfo)(event, question, room, answer, size);
}
