/* All of libsandloop. base.h has the conventions. */
#ifndef SANDLOOP_H
#define SANDLOOP_H

#include <sandloop/agent.h>
#include <sandloop/exec.h>
#include <sandloop/files.h>
#include <sandloop/keep.h>
#include <sandloop/runtime.h>

#endif
