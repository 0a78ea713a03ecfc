/* in_c DRIVING CABIN: checks the C API's refusals, and prints what it computes as lines of a name and numbers. */
#include <camber/camber.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 64, HEIGHT = 32, STRIDE = 80 };
static unsigned char pixels[STRIDE * HEIGHT * 3 / 2];
static const camber_frame frame = {pixels, sizeof pixels};
static const camber_nv12_layout layout = {WIDTH, HEIGHT, STRIDE, 0};
static const float calibration[3] = {0.01F, 0.02F, -0.03F};

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "failed: %s\nlast error: %s\n", what, camber_last_error());
  exit(1);
}
#define REQUIRE(condition) require(condition, #condition)
#define OK(call) require((call) == CAMBER_OK, #call)
#define FAILS(call, status, cause) require((call) == (status) && strstr(camber_last_error(), cause) != NULL, #call)

static void print(const char* name, const void* data, size_t size, camber_dtype dtype) {
  printf("%s", name);
  for (size_t i = 0; i < (dtype == CAMBER_UINT8 ? size : size / sizeof(float)); ++i) {
    printf(" %.9g", dtype == CAMBER_UINT8 ? ((const unsigned char*)data)[i] : ((const float*)data)[i]);
  }
  printf("\n");
}

static void print_field(const camber_result* result, const char* name) {
  const camber_tensor* field = camber_result_find(result, name);
  require(field != NULL && field->shape[0] == 1, name);
  print(name, field->data, field->size, field->dtype);
}

static void refuse_loads(const char* path) {
  camber_session* session = NULL;
  camber_load_options options = CAMBER_LOAD_OPTIONS_INIT;
  FAILS(camber_session_create("absent.camber", NULL, &session), CAMBER_BAD_INPUT, "absent.camber");
  FAILS(camber_session_create(NULL, NULL, &session), CAMBER_BAD_INPUT, "null");
  FAILS(camber_session_create(path, NULL, NULL), CAMBER_BAD_INPUT, "null");
  options.device = "cuda:63";
  FAILS(camber_session_create(path, &options, &session), CAMBER_DEVICE, "cuda");
  options.device = NULL;
  options.load_timeout = 1e-9;
  FAILS(camber_session_create(path, &options, &session), CAMBER_DEADLINE, "load_timeout");
  options.struct_size = 0;
  FAILS(camber_session_create(path, &options, &session), CAMBER_BAD_INPUT, "struct_size");
  REQUIRE(session == NULL && camber_model_input(camber_session_model(session), 0) == NULL);
  FAILS(camber_session_reset(session), CAMBER_BAD_INPUT, "null");
  camber_session_destroy(session);
}

static void load_as_a_later_release_would(const char* path) {
  struct {
    camber_load_options known;
    int64_t later;
  } options = {CAMBER_LOAD_OPTIONS_INIT, 1};
  camber_session* session = NULL;
  options.known.struct_size = sizeof options;
  FAILS(camber_session_create(path, &options.known, &session), CAMBER_BAD_INPUT, "does not have");
  options.later = 0;
  OK(camber_session_create(path, &options.known, &session));
  camber_session_destroy(session);
}

static void load_as_the_first_release_would(const char* path) {
  camber_load_options options = CAMBER_LOAD_OPTIONS_INIT;
  camber_session* session = NULL;
  options.struct_size = offsetof(camber_load_options, opencl_form);
  OK(camber_session_create(path, &options, &session));
  camber_session_destroy(session);
}

static void step_a_session(const char* path) {
  camber_session* session = NULL;
  OK(camber_session_create(path, NULL, &session));
  const camber_model* model = camber_session_model(session);
  const camber_tensor* image = camber_model_input(model, 0);
  REQUIRE(camber_model_input_count(model) == 2 && camber_model_output_count(model) == 1);
  REQUIRE(strcmp(image->name, "input_img") == 0 && image->dtype == CAMBER_UINT8 && image->shape[1] == 1440 * 960);
  REQUIRE(camber_model_slice(model, camber_model_slice_count(model) - 1)->stop == 32);
  REQUIRE(camber_model_metadata_count(model) == 2 &&
          strcmp(camber_model_metadata(model, 1)->key, "output_slices") == 0);
  REQUIRE(strcmp(camber_model_device(model), "cpu") == 0 && camber_model_output(model, 1) == NULL);
  REQUIRE(strstr(camber_model_device_reason(model), "only for cpu") != NULL);

  float heads[32];
  void* black = calloc(image->size, 1);
  const camber_input inputs[] = {{black, image->size, 0}, {calibration, sizeof calibration, 0}};
  const camber_output output = {heads, sizeof heads, CAMBER_IN_HOST_MEMORY};
  FAILS(camber_session_step(session, inputs, 1, &output, 1), CAMBER_BAD_INPUT, "has 2 inputs");
  OK(camber_session_step(session, inputs, 2, &output, 1));
  REQUIRE(camber_session_output_shape(session, 0)[1] == 32);
  print("outputs", heads, sizeof heads, CAMBER_FLOAT32);
  free(black);
  camber_session_destroy(session);
}

static void warp(void) {
  static unsigned char view[6 * 128 * 256];
  float matrix[9];
  FAILS(camber_warp_matrix(CAMBER_VIEW_NARROW, WIDTH, HEIGHT, 0, NULL, matrix), CAMBER_BAD_INPUT, "focal");
  OK(camber_warp_matrix(CAMBER_VIEW_NARROW, WIDTH, HEIGHT, 100, calibration, matrix));
  FAILS(camber_warp(frame, &layout, matrix, NULL, view, 7), CAMBER_BAD_INPUT, "not 7");
  OK(camber_warp(frame, &layout, matrix, NULL, view, sizeof view));
  print("view", view, sizeof view, CAMBER_UINT8);

  float picture[8 * 8 * 3];
  int64_t placement[4];
  camber_picture_options options = CAMBER_PICTURE_OPTIONS_INIT;
  options.width = options.height = 8;
  options.order = CAMBER_BGR;
  options.fit = CAMBER_LETTERBOX;
  options.mean[0] = 5;
  options.color_matrix = CAMBER_BT709;
  OK(camber_warp_picture(frame, &layout, &options, picture, sizeof picture));
  OK(camber_picture_placement(&layout, &options, placement));
  REQUIRE(placement[0] == 0 && placement[1] == 2 && placement[2] == 8 && placement[3] == 4);
  print("picture", picture, sizeof picture, CAMBER_FLOAT32);

  camber_nv12_layout comma;
  size_t size = 0;
  OK(camber_nv12_comma(1928, 1208, &comma, &size));
  REQUIRE(comma.stride == 2048 && comma.uv_offset == 2490368 && size == 4804608);
}

static void drive(const char* path) {
  const camber_property setting = {"long_smooth", "0.1"};
  camber_driving_options options = CAMBER_DRIVING_OPTIONS_INIT;
  options.focal = 100;
  options.settings = &setting;
  options.setting_count = 1;
  camber_driving* driving = NULL;
  OK(camber_driving_create(path, &layout, &options, NULL, &driving));

  camber_driving_inputs inputs = CAMBER_DRIVING_INPUTS_INIT;
  FAILS(camber_driving_step(driving, &inputs), CAMBER_BAD_INPUT, "null");
  inputs.road = frame;
  OK(camber_driving_step(driving, &inputs));
  const float* speed = camber_result_find(camber_driving_result(driving), "speed")->data;
  const float* plan = camber_result_find(camber_driving_result(driving), "plan")->data;
  REQUIRE(*speed == (plan[3] > 0 ? plan[3] : 0));
  OK(camber_driving_reset(driving));
  inputs.desire = 8;
  FAILS(camber_driving_step(driving, &inputs), CAMBER_BAD_INPUT, "desire");
  inputs.desire = 0;
  inputs.speed = NAN;
  FAILS(camber_driving_step(driving, &inputs), CAMBER_NON_FINITE, "speed");
  inputs.speed = 20;
  inputs.calibration = calibration;
  inputs.right_hand_drive = 1;
  for (inputs.desire = 0; inputs.desire < 6; ++inputs.desire) OK(camber_driving_step(driving, &inputs));
  print_field(camber_driving_result(driving), "plan");
  print_field(camber_driving_result(driving), "desired_acceleration");
  camber_driving_destroy(driving);
}

static void monitor(const char* path) {
  camber_monitor_options options = CAMBER_MONITOR_OPTIONS_INIT;
  options.focal = 30;
  camber_monitor* cabin = NULL;
  OK(camber_monitor_create(path, &layout, &options, NULL, &cabin));
  camber_monitor_inputs inputs = CAMBER_MONITOR_INPUTS_INIT;
  inputs.frame = frame;
  inputs.calibration = calibration;
  OK(camber_monitor_step(cabin, &inputs));
  print_field(camber_monitor_result(cabin), "face_descs_lhd_std");
  REQUIRE(camber_result_find(camber_monitor_result(cabin), "plan") == NULL);
  camber_monitor_destroy(cabin);
}

int main(int count, char** words) {
  REQUIRE(count == 3);
  for (size_t i = 0; i < sizeof pixels; ++i) pixels[i] = (unsigned char)(i * i % 251);
  refuse_loads(words[2]);
  load_as_a_later_release_would(words[2]);
  load_as_the_first_release_would(words[2]);
  step_a_session(words[2]);
  warp();
  drive(words[1]);
  monitor(words[2]);
  return 0;
}
