#ifndef BUBBLEWRAP_H
#define BUBBLEWRAP_H

#include <sandloop/driver.h>

extern const sl_driver bubblewrap_driver;

#endif
