#ifdef __x86_64__
#include "camera/rgb_rows_code.h"

const camber::rows::Code& camber::rows::avx512_code() { return kCode; }
#endif
