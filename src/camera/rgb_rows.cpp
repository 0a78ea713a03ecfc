#include "camera/rgb_rows_code.h"

const camber::rows::Code& camber::rows::portable_code() { return kCode; }
