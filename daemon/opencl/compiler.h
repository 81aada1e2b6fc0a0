/* Builds programs. Everything here blocks, and is safe on any thread. */
#pragma once

#include "daemon/opencl/handles.h"
#include "proto/error.h"
#include "proto/writer.h"

/* `log`, unless NULL, gets the compiler's messages as a string to free, also on failure. */
DeviceProgram *compiler_build(Device *device, Text source, const char *options, char **log,
                              Error *error);
DeviceProgram *compiler_load(Device *device, Text binary, const char *options, Error *error);
/* Appends the binary that compiler_load() takes. */
bool compiler_save(DeviceProgram *program, Writer *binary);
void compiler_release(DeviceProgram *program);
