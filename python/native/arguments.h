/* From Python's objects to a call's request. */
#ifndef SL_PYTHON_ARGUMENTS_H
#define SL_PYTHON_ARGUMENTS_H

#include <Python.h>

#include "operations.h"

/* Copy a dict into the request, but for its Nones. An object of the wrong type is false, with a
 * Python exception set. A quantity that does not parse is the call's outcome. */
bool arguments_read(struct call *call, const struct field *fields, PyObject *arguments);

#endif
