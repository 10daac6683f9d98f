/* sandloop._native: calls and bells as Python objects. sandloop/_native.pyi describes them. */
#include "arguments.h"

#include <stdlib.h>
#include <structmember.h>

struct bell_object {
    PyObject base;
    struct bell *bell;
};

struct call_object {
    PyObject base;
    struct call *call;
    const struct operation *operation;
    PyObject *parent; /* which is cancelled once nothing refers to it */
    PyObject *weak_references;
};

static PyObject *bell_type, *call_type;

static struct engine *get_engine(void)
{
    struct engine *engine;
    sl_error err;

    if (engine_get(&engine, &err) != SL_OK)
        PyErr_SetString(PyExc_OSError, err.message);
    return engine;
}

static bool is_usable(const struct engine *engine)
{
    return engine_is_ours(engine) ||
           PyErr_Format(PyExc_RuntimeError, "this was opened before fork(), and belongs to the "
                                            "parent process: open another in the child");
}

static PyObject *none_or_no_memory(sl_status status)
{
    return status == SL_OK ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

/* Takes over `item`. After any failure *list is NULL. */
static void append(PyObject **list, PyObject *item)
{
    if (*list && (!item || PyList_Append(*list, item) < 0))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static void free_object(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);

    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *bell_new(PyTypeObject *type, PyObject *args SL_UNUSED, PyObject *named SL_UNUSED)
{
    struct engine *engine = get_engine();
    struct bell_object *self = engine ? (void *)PyType_GenericAlloc(type, 0) : NULL;

    if (self && !(self->bell = bell_open(engine))) {
        PyErr_SetFromErrno(PyExc_OSError);
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void bell_dealloc(struct bell_object *self)
{
    if (self->bell && engine_is_ours(self->bell->engine))
        bell_close(self->bell);
    free_object(&self->base);
}

static PyObject *bell_fileno(PyObject *self, PyObject *nothing SL_UNUSED)
{
    return PyLong_FromLong(((struct bell_object *)self)->bell->fd);
}

static PyObject *bell_take_tokens(PyObject *self, PyObject *nothing SL_UNUSED)
{
    struct bell *bell = ((struct bell_object *)self)->bell;

    if (!is_usable(bell->engine))
        return NULL;

    struct sl__list rung = bell_take(bell);
    PyObject *tokens = PyList_New(0);
    SL_LIST_EACH (link, &rung) {
        struct watch *watch = SL_CONTAINER(link, struct watch, link);

        append(&tokens, PyLong_FromUnsignedLongLong(watch->token));
        watch_free(watch);
    }
    return tokens;
}

/* NULL, with an exception set, if it cannot be used. */
static struct call *call_of(PyObject *self)
{
    struct call *call = ((struct call_object *)self)->call;

    return is_usable(call->engine) ? call : NULL;
}

static bool suits(const struct operation *operation, PyObject *parent)
{
    if (parent == Py_None)
        return operation->uses == HANDLE_NONE;
    return Py_IS_TYPE(parent, (PyTypeObject *)call_type) && operation->uses != HANDLE_NONE &&
           operation->uses == ((struct call_object *)parent)->operation->opens;
}

static bool begin(struct call_object *self, PyObject *arguments)
{
    const struct operation *operation = self->operation;
    struct call *parent = self->parent == Py_None ? NULL : call_of(self->parent);
    struct engine *engine = PyErr_Occurred() ? NULL : get_engine();

    if (!engine)
        return false;
    self->call = call_make(engine, operation->body, parent);
    if (!self->call)
        return PyErr_NoMemory();
    self->call->request.serves = operation->opens != HANDLE_NONE;
    return arguments_read(self->call, operation->fields, arguments) &&
           (call_start(self->call) == SL_OK || PyErr_NoMemory());
}

static PyObject *call_new(PyTypeObject *type, PyObject *args, PyObject *named SL_UNUSED)
{
    const char *name;
    PyObject *parent, *arguments;

    if (!PyArg_ParseTuple(args, "sOO!", &name, &parent, &PyDict_Type, &arguments))
        return NULL;

    const struct operation *operation = operation_find(name);
    if (!operation || !suits(operation, parent))
        return PyErr_Format(PyExc_ValueError, "there is no operation %s for that parent", name);

    struct call_object *self = (void *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->operation = operation;
    self->parent = Py_NewRef(parent);
    if (!begin(self, arguments))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void call_dealloc(struct call_object *self)
{
    if (self->weak_references)
        PyObject_ClearWeakRefs(&self->base);
    if (self->call && engine_is_ours(self->call->engine)) {
        call_cancel(self->call);
        call_release(self->call);
    }
    Py_DECREF(self->parent);
    free_object(&self->base);
}

static PyObject *is_inherited(PyObject *self, PyObject *nothing SL_UNUSED)
{
    return PyBool_FromLong(!engine_is_ours(((struct call_object *)self)->call->engine));
}

static PyObject *cancel(PyObject *self, PyObject *nothing SL_UNUSED)
{
    struct call *call = call_of(self);

    return call ? none_or_no_memory(call_cancel(call)) : NULL;
}

static PyObject *finish(PyObject *self, PyObject *nothing SL_UNUSED)
{
    struct call *call = call_of(self);

    return call ? none_or_no_memory(call_finish(call)) : NULL;
}

static PyObject *watch(PyObject *self, PyObject *args)
{
    struct call *call = call_of(self);
    struct bell_object *bell;
    unsigned long long token;
    int stage;

    if (!call || !PyArg_ParseTuple(args, "O!Ki", bell_type, &bell, &token, &stage) ||
        !is_usable(bell->bell->engine))
        return NULL;

    struct watch *made = watch_make(bell->bell, token);
    if (made)
        call_watch(call, made, stage == STAGE_SERVING ? STAGE_SERVING : STAGE_ENDED);
    return none_or_no_memory(made ? SL_OK : SL_ENOMEM);
}

static PyObject *look(PyObject *self, PyObject *nothing SL_UNUSED)
{
    struct call *call = call_of(self);
    struct sl__list messages;

    if (!call)
        return NULL;

    enum stage stage = call_look(&messages, call);
    PyObject *list = PyList_New(0);
    SL_LIST_EACH (link, &messages) {
        struct message *message = SL_CONTAINER(link, struct message, link);

        if (list)
            append(&list, Py_BuildValue(
                              "iN", message->kind,
                              PyBytes_FromStringAndSize(message->data, (Py_ssize_t)message->size)));
        free(message);
    }
    return Py_BuildValue("iN", stage, list);
}

static PyObject *reply(PyObject *self, PyObject *args)
{
    struct call *call = call_of(self);
    unsigned stage;

    if (!call || !PyArg_ParseTuple(args, "I", &stage))
        return NULL;

    PyObject *list = PyList_New(0);
    if (stage == STAGE_WORKING || stage > call_stage(call))
        return list;
    const struct sl__buffer *buffer = &call->replies[stage];
    const struct value *values = (const void *)buffer->data;
    for (size_t i = 0; list && i < buffer->size / sizeof *values; i++) {
        sl_bytes bytes = values[i].bytes;

        append(&list, bytes.data ? PyBytes_FromStringAndSize(bytes.data, (Py_ssize_t)bytes.size)
                                 : PyLong_FromLongLong(values[i].number));
    }
    return list;
}

static PyObject *failure(PyObject *self, PyObject *nothing SL_UNUSED)
{
    struct call *call = call_of(self);

    if (!call)
        return NULL;
    if (call_stage(call) != STAGE_ENDED || call->outcome.status == SL_OK)
        return Py_NewRef(Py_None);
    return Py_BuildValue("syyN", sl_status_describe(call->outcome.status)->code,
                         call->outcome.message, call->outcome.suggestion,
                         PyBool_FromLong(call->outcome.fault != SL_FAULT_PERMANENT));
}

static PyObject *take_warnings(PyObject *module SL_UNUSED, PyObject *nothing SL_UNUSED)
{
    struct engine *engine = get_engine();

    if (!engine)
        return NULL;

    struct sl__buffer warnings = engine_take_warnings(engine);
    PyObject *all = PyBytes_FromStringAndSize(warnings.data, (Py_ssize_t)warnings.size);
    sl__buffer_free(&warnings);
    return all;
}

static PyObject *list_codes(PyObject *module SL_UNUSED, PyObject *nothing SL_UNUSED)
{
    PyObject *list = PyList_New(0);

    for (size_t i = 0; list && sl_status_at(i); i++)
        append(&list, Py_BuildValue("ss", sl_status_at(i)->code, sl_status_at(i)->suggestion));
    return list;
}

static PyMethodDef bell_methods[] = {
    {"fileno", bell_fileno, METH_NOARGS},
    {"take", bell_take_tokens, METH_NOARGS},
    {0},
};

static PyType_Slot bell_slots[] = {
    {Py_tp_new, bell_new},
    {Py_tp_dealloc, bell_dealloc},
    {Py_tp_methods, bell_methods},
    {0},
};

static PyMethodDef call_methods[] = {
    {"is_inherited", is_inherited, METH_NOARGS},
    {"cancel", cancel, METH_NOARGS},
    {"finish", finish, METH_NOARGS},
    {"watch", watch, METH_VARARGS},
    {"look", look, METH_NOARGS},
    {"reply", reply, METH_VARARGS},
    {"failure", failure, METH_NOARGS},
    {0},
};

static PyMemberDef call_members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(struct call_object, weak_references), READONLY},
    {0},
};

static PyType_Slot call_slots[] = {
    {Py_tp_new, call_new},
    {Py_tp_dealloc, call_dealloc},
    {Py_tp_methods, call_methods},
    {Py_tp_members, call_members},
    {0},
};

static PyMethodDef functions[] = {
    {"take_warnings", take_warnings, METH_NOARGS},
    {"codes", list_codes, METH_NOARGS},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "sandloop._native", NULL, -1, functions};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);

    bell_type = PyType_FromSpec(&(PyType_Spec){"sandloop._native.Bell", sizeof(struct bell_object),
                                               0, Py_TPFLAGS_DEFAULT, bell_slots});
    call_type = PyType_FromSpec(&(PyType_Spec){"sandloop._native.Call", sizeof(struct call_object),
                                               0, Py_TPFLAGS_DEFAULT, call_slots});
    if (module && (PyModule_AddObjectRef(module, "Bell", bell_type) < 0 ||
                   PyModule_AddObjectRef(module, "Call", call_type) < 0 ||
                   PyModule_AddStringConstant(module, "version", sl_version()) < 0))
        Py_CLEAR(module);
    return module;
}
