/* The guest program, as the bytes of a static executable. */
#ifndef SL_GUEST_IMAGE_H
#define SL_GUEST_IMAGE_H

#include <sandloop/base.h>

sl_bytes sl__guest_image(void);

#endif
