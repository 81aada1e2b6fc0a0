/* The client's end of a connection's rings. The socket stays Python's, and is only rung from here.
 *
 * The waits let go of the interpreter's lock, and move no bytes. The memory is mapped for as long
 * as the object lives, so a thread that waits cannot lose it. */
#include "client/python/speedups/speedups.h"

#include <sys/mman.h>
#include <sys/socket.h>

#include "proto/ring.h"

#define NS_PER_SECOND 1000000000

typedef struct {
    PyObject base;
    void *memory;
    Rings rings;
    int socket;
} RingsObject;

static Rings *rings_of(PyObject *self)
{
    return &((RingsObject *)self)->rings;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)keywords;
    int memory_fd, socket;
    if (!PyArg_ParseTuple(arguments, "ii", &memory_fd, &socket))
        return NULL;
    void *memory = mmap(NULL, RING_MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
    if (memory == MAP_FAILED)
        return PyErr_SetFromErrno(PyExc_OSError);
    RingsObject *self = (RingsObject *)PyType_GenericAlloc(type, 0);
    if (!self) {
        munmap(memory, RING_MEMORY_BYTES);
        return NULL;
    }
    self->memory = memory;
    self->socket = socket;
    rings_init(&self->rings, memory, false);
    return &self->base;
}

static void destroy(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    munmap(((RingsObject *)self)->memory, RING_MEMORY_BYTES);
    PyObject_Free(self);
    Py_DECREF(type);
}

/* A bell that does not fit is not missed, since the daemon has others to hear. If the daemon has
 * gone, the next wait finds that out. */
static void ring_if(bool must_wake, PyObject *self)
{
    if (must_wake)
        send(((RingsObject *)self)->socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static PyObject *refuse_corrupt(void)
{
    return PyErr_Format(PyExc_ValueError, "a counter of its rings is out of range");
}

static PyObject *write_bytes(PyObject *self, PyObject *unsent)
{
    if (!PyByteArray_Check(unsent))
        return PyErr_Format(PyExc_TypeError, "write takes a bytearray");
    struct iovec part = {PyByteArray_AsString(unsent), (size_t)PyByteArray_Size(unsent)};
    bool must_wake = false;
    ssize_t moved = rings_write(rings_of(self), &part, 1, &must_wake);
    ring_if(must_wake, self);
    return moved < 0 ? refuse_corrupt() : PyLong_FromSsize_t(moved);
}

static PyObject *read_bytes(PyObject *self, PyObject *unused)
{
    (void)unused;
    size_t size = rings_unread(rings_of(self));
    if (size > RING_BYTES)
        return refuse_corrupt();
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    bool must_wake = false;
    if (bytes &&
        rings_read(rings_of(self), PyBytes_AsString(bytes), size, &must_wake) != (ssize_t)size) {
        Py_DECREF(bytes);
        return refuse_corrupt();
    }
    ring_if(must_wake, self);
    return bytes;
}

static PyObject *announce_sleep(PyObject *self, PyObject *sleeps)
{
    rings_announce_reader(rings_of(self), sleeps == Py_True);
    return PyBool_FromLong(rings_can_read(rings_of(self)));
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static bool parse_wait(PyObject *seconds, long *nanoseconds)
{
    double wait = PyFloat_AsDouble(seconds);
    *nanoseconds = wait >= 0 && wait < 1 ? (long)(wait * NS_PER_SECOND) : -1;
    if (*nanoseconds < 0 && !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "a wait on the rings takes from 0 to under 1 second");
    return *nanoseconds >= 0;
}

static PyObject *poll_for_input(PyObject *self, PyObject *seconds)
{
    long wait_ns;
    if (!parse_wait(seconds, &wait_ns))
        return NULL;
    const Rings *rings = rings_of(self);
    if (!rings_can_read(rings)) {
        PyThreadState *thread = PyEval_SaveThread();
        for (int64_t end_ns = now_ns() + wait_ns; !rings_can_read(rings) && now_ns() < end_ns;)
            continue;
        PyEval_RestoreThread(thread);
    }
    return PyBool_FromLong(rings_can_read(rings));
}

static PyObject *nap_for_room(PyObject *self, PyObject *seconds)
{
    struct timespec limit = {0};
    if (!parse_wait(seconds, &limit.tv_nsec))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    bool has_room = rings_nap_for_room(rings_of(self), &limit);
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(has_room);
}

bool rings_register(PyObject *module)
{
    static PyMethodDef methods[] = {{"write", write_bytes, METH_O, NULL},
                                    {"read", read_bytes, METH_NOARGS, NULL},
                                    {"announce_sleep", announce_sleep, METH_O, NULL},
                                    {"poll", poll_for_input, METH_O, NULL},
                                    {"nap_for_room", nap_for_room, METH_O, NULL},
                                    {0}};
    static PyType_Slot slots[] = {
        {Py_tp_new, SLOT(create)}, {Py_tp_dealloc, SLOT(destroy)}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"_clmux_speedups.Rings", sizeof(RingsObject), 0, Py_TPFLAGS_DEFAULT,
                               slots};
    PyObject *type = PyType_FromSpec(&spec);
    bool is_added = type && PyModule_AddObjectRef(module, "Rings", type) == 0;
    Py_XDECREF(type);
    return is_added;
}
