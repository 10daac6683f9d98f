#include "arguments.h"

#include "formats/units.h"
#include "runtime/error.h"

static bool copy_bytes(sl_bytes *out, struct sl__arena *arena, PyObject *bytes)
{
    char *data;
    Py_ssize_t size;

    if (PyBytes_AsStringAndSize(bytes, &data, &size) < 0)
        return false;
    *out = (sl_bytes){sl__arena_bytes(arena, (sl_bytes){data, (size_t)size}), (size_t)size};
    return out->data || PyErr_NoMemory();
}

/* As Python's own system calls take it: str, bytes or a path, with no NUL. */
static bool copy_text(const char **out, struct sl__arena *arena, PyObject *object)
{
    PyObject *encoded = NULL;
    sl_bytes copy = {0};
    bool ok = PyUnicode_FSConverter(object, &encoded) && copy_bytes(&copy, arena, encoded);

    Py_XDECREF(encoded);
    *out = copy.data;
    return ok;
}

static bool copy_texts(const char ***out, struct sl__arena *arena, PyObject *sequence)
{
    PyObject *items = PySequence_Tuple(sequence);

    if (!items)
        return false;

    Py_ssize_t count = PyTuple_Size(items);
    const char **texts = sl__arena_alloc(arena, (size_t)count + 1, sizeof *texts);
    bool ok = texts || PyErr_NoMemory();
    for (Py_ssize_t i = 0; texts && ok && i < count; i++)
        ok = copy_text(&texts[i], arena, PyTuple_GetItem(items, i));
    Py_DECREF(items);
    *out = texts;
    return ok;
}

static bool copy_integer(void *out, const struct field *field, PyObject *object)
{
    uint64_t number = PyLong_AsUnsignedLongLong(object);

    if (PyErr_Occurred())
        return false;
    if (field->size == sizeof number)
        memcpy(out, &number, sizeof number);
    else if (number <= UINT32_MAX)
        memcpy(out, &(uint32_t){(uint32_t)number}, sizeof(uint32_t));
    else
        return PyErr_Format(PyExc_OverflowError, "%s is too large", field->name);
    return true;
}

static void parse_quantity(void *out, const struct field *field, const char *text, sl_error *err)
{
    static const char zero[sizeof(uint64_t)];
    sl_status rc = SL_OK;

    if (field->type == FIELD_NUMBER)
        rc = sl__number_parse(out, text, err);
    else if (sl__same(text, "inf") || sl__same(text, "unlimited"))
        *(uint64_t *)out = SL_UNLIMITED;
    else if (field->type == FIELD_COUNT)
        rc = sl__count_parse(out, text, err);
    else
        rc = (field->type == FIELD_SIZE ? sl__size_parse : sl__duration_parse)(out, text, err);
    if (rc == SL_OK && memcmp(out, zero, sizeof zero) == 0) /* which would mean the default */
        rc = sl_fail(err, SL_EINVAL, "it must be above zero");
    if (rc != SL_OK)
        sl__error_wrap(err, "%s", field->name);
}

static bool read_quantity(void *out, struct call *call, const struct field *field, PyObject *object)
{
    PyObject *written = PyObject_Str(object);
    const char *text = NULL;
    bool ok = written && copy_text(&text, &call->arena, written);

    Py_XDECREF(written);
    if (ok && call->outcome.status == SL_OK)
        parse_quantity(out, field, text, &call->outcome);
    return ok;
}

static bool read_field(struct call *call, const struct field *field, PyObject *object)
{
    void *out = (char *)&call->request + field->offset;

    switch (field->type) {
    case FIELD_TEXT:
        return copy_text(out, &call->arena, object);
    case FIELD_TEXTS:
        return copy_texts(out, &call->arena, object);
    case FIELD_BYTES:
        return copy_bytes(out, &call->arena, object);
    case FIELD_SWITCH:
        *(bool *)out = PyObject_IsTrue(object) > 0;
        return !PyErr_Occurred();
    case FIELD_INTEGER:
        return copy_integer(out, field, object);
    default:
        return read_quantity(out, call, field, object);
    }
}

bool arguments_read(struct call *call, const struct field *fields, PyObject *arguments)
{
    PyObject *name, *object;
    bool ok = true;

    for (Py_ssize_t at = 0; ok && PyDict_Next(arguments, &at, &name, &object);) {
        const struct field *field = fields;

        while (field->name && PyUnicode_CompareWithASCIIString(name, field->name) != 0)
            field++;
        if (!field->name)
            return PyErr_Format(PyExc_TypeError, "unexpected argument %R", name);
        ok = object == Py_None || read_field(call, field, object);
    }
    return ok;
}
