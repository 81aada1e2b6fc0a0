#include "client/python/speedups/speedups.h"

/* Raise this, and _INTERFACE in clmux/_speedups.py, with any change that the package could notice.
 */
#define INTERFACE 1

/* NOLINTBEGIN(readability-identifier-naming): Python derives this name from the module's. */
__attribute__((visibility("default"))) PyObject *PyInit__clmux_speedups(void);

PyObject *PyInit__clmux_speedups(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_clmux_speedups",
                                     .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && !(PyModule_AddIntMacro(module, INTERFACE) == 0 && encoding_register(module) &&
                    rings_register(module)))
        Py_CLEAR(module);
    return module;
}
/* NOLINTEND(readability-identifier-naming) */
