/* All of libsandloop. base.h has the conventions. */
#ifndef SANDLOOP_H
#define SANDLOOP_H

#include <sandloop/agent.h>
#include <sandloop/checkpoint.h>
#include <sandloop/code.h>
#include <sandloop/driver.h>
#include <sandloop/exec.h>
#include <sandloop/files.h>
#include <sandloop/hooks.h>
#include <sandloop/job.h>
#include <sandloop/keep.h>
#include <sandloop/runtime.h>
#include <sandloop/sources.h>
#include <sandloop/warm.h>

#endif
