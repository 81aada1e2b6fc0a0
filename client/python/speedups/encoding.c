/* Encodes a whole message from plain values. Whatever is unusual or wrong is left to the package's
 * own encoder, so that each refusal and its wording exist once. */
#include "client/python/speedups/speedups.h"
#include "proto/wire.h"
#include "proto/writer.h"

static PyObject *id_name;

/* The functions that write return false for a value that they leave, perhaps with an exception. */
static bool write_value(Writer *writer, PyObject *value, unsigned depth);

static bool write_integer(Writer *writer, PyObject *value)
{
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    writer_i64(writer, number);
    return !overflow;
}

static bool write_text(Writer *writer, PyObject *value)
{
    Py_ssize_t length;
    const char *chars = PyUnicode_AsUTF8AndSize(value, &length);
    if (!chars || length > UINT32_MAX)
        return false;
    writer_text(writer, (Text){chars, (size_t)length});
    return true;
}

static bool write_bytes(Writer *writer, PyObject *value)
{
    Py_ssize_t length = PyBytes_Size(value);
    if (length > UINT32_MAX)
        return false;
    writer_bin(writer, PyBytes_AsString(value), (size_t)length);
    return true;
}

/* msgpack packs these as their base types, whatever attributes they have. */
static bool extends_a_plain_type(PyObject *value)
{
    const unsigned long flags = Py_TPFLAGS_LONG_SUBCLASS | Py_TPFLAGS_UNICODE_SUBCLASS |
                                Py_TPFLAGS_BYTES_SUBCLASS | Py_TPFLAGS_TUPLE_SUBCLASS |
                                Py_TPFLAGS_LIST_SUBCLASS | Py_TPFLAGS_DICT_SUBCLASS;
    return PyType_GetFlags(Py_TYPE(value)) & flags || PyFloat_Check(value) ||
           PyByteArray_Check(value);
}

static bool write_id(Writer *writer, PyObject *resource)
{
    PyObject *id = PyObject_GetAttr(resource, id_name);
    bool is_written = id && PyLong_CheckExact(id) && write_integer(writer, id);
    Py_XDECREF(id);
    return is_written;
}

/* NOLINTBEGIN(misc-no-recursion): `depth` bounds it. */

/* Looking up an id can run Python code, during which another thread may change a container. So each
 * item is held while it is written, and a container that has changed its size is left. */
static bool write_item(Writer *writer, PyObject *item, unsigned depth)
{
    if (!item || depth >= WIRE_DEPTH_MAX)
        return false;
    Py_INCREF(item);
    bool is_written = write_value(writer, item, depth + 1);
    Py_DECREF(item);
    return is_written;
}

static bool write_sequence(Writer *writer, PyObject *sequence, unsigned depth)
{
    bool is_list = PyList_CheckExact(sequence);
    Py_ssize_t count = Py_SIZE(sequence);
    writer_array(writer, (size_t)count);
    for (Py_ssize_t i = 0; i < count && count == Py_SIZE(sequence); i++)
        if (!write_item(writer, (is_list ? PyList_GetItem : PyTuple_GetItem)(sequence, i), depth))
            return false;
    return count == Py_SIZE(sequence);
}

static bool write_map(Writer *writer, PyObject *map, unsigned depth)
{
    Py_ssize_t left = PyDict_Size(map), position = 0;
    writer_map(writer, (size_t)left);
    for (PyObject *key, *value; PyDict_Next(map, &position, &key, &value); left--)
        if (!PyUnicode_CheckExact(key) || !write_text(writer, key) ||
            !write_item(writer, value, depth))
            return false;
    return left == 0;
}

static bool write_value(Writer *writer, PyObject *value, unsigned depth)
{
    if (PyLong_CheckExact(value))
        return write_integer(writer, value);
    if (PyUnicode_CheckExact(value))
        return write_text(writer, value);
    if (PyTuple_CheckExact(value) || PyList_CheckExact(value))
        return write_sequence(writer, value, depth);
    if (PyDict_CheckExact(value))
        return write_map(writer, value, depth);
    if (PyBytes_CheckExact(value))
        return write_bytes(writer, value);
    if (PyFloat_CheckExact(value))
        writer_double(writer, PyFloat_AsDouble(value));
    else if (PyBool_Check(value))
        writer_bool(writer, value == Py_True);
    else if (value == Py_None)
        writer_nil(writer);
    else
        return !extends_a_plain_type(value) && write_id(writer, value);
    return true;
}

/* NOLINTEND(misc-no-recursion) */

static PyObject *encode(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (count != 3 || !PyBytes_Check(arguments[0]))
        return PyErr_Format(PyExc_TypeError, "encode takes bytes, a method and its arguments");
    Writer writer = {0};
    writer_raw(&writer, PyBytes_AsString(arguments[0]), (size_t)PyBytes_Size(arguments[0]));
    bool is_written = write_value(&writer, arguments[1], 0);
    writer_array(&writer, 1);
    is_written = is_written && write_value(&writer, arguments[2], 0) && !writer.failed;

    PyObject *message = NULL;
    if (is_written) {
        message = PyBytes_FromStringAndSize(writer.bytes, (Py_ssize_t)writer.length);
    } else if (!PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_AttributeError) ||
               PyErr_ExceptionMatches(PyExc_UnicodeError)) {
        PyErr_Clear();
        message = Py_NewRef(Py_None);
    }
    writer_deinit(&writer);
    return message;
}

bool encoding_register(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"encode", (PyCFunction)(void (*)(void))encode, METH_FASTCALL, NULL}, {0}};
    id_name = PyUnicode_InternFromString("_id");
    return id_name && PyModule_AddFunctions(module, functions) == 0;
}
