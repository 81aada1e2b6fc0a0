/* Finds devices and opens one. Both block, so they run before a worker's loop starts. */
#pragma once

#include "daemon/common/device_info.h"
#include "daemon/opencl/handles.h"

void device_list_load(DeviceList *list, const Settings *settings);
/* A device lasts as long as its process. */
Device *device_open(const DeviceInfo *info, Error *error);
/* From now on PoCL runs each kernel's slower form that suits every local size. */
void device_stop_specializing(void);
