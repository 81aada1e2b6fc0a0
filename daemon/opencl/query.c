#include "daemon/opencl/query.h"

#include <stdlib.h>

#include "daemon/opencl/driver.h"
#include "proto/checked.h"

#define FORMATS_MAX 256

/* Numbers, since the headers that the daemon is built against know only OpenCL 1.2. */
static const struct {
    cl_device_info first, last;
} queries[] = {
    {0x1000, 0x1072}, /* all of OpenCL 1.0 to 3.0 */
    {0x4000, 0x4009}, /* cl_nv_device_attribute_query */
    {0x4036, 0x404B}, /* cl_amd_device_attribute_query */
    {0x410F, 0x410F}, /* cl_khr_pci_bus_info */
};

static bool is_handle(cl_device_info query)
{
    return query == CL_DEVICE_PLATFORM || query == CL_DEVICE_PARENT_DEVICE;
}

/* Leaves the writer alone, and returns false, if the driver does not know the query. */
static bool write_answer(const Device *device, cl_device_info query, Writer *writer)
{
    size_t size = 0;
    if (is_handle(query) || clGetDeviceInfo(device->id, query, 0, NULL, &size) != CL_SUCCESS)
        return false;
    char *bytes = calloc(1, size + 1);
    bool is_known =
        bytes && (!size || clGetDeviceInfo(device->id, query, size, bytes, NULL) == CL_SUCCESS);
    if (is_known) {
        writer_array(writer, 2);
        writer_u64(writer, query);
        writer_bin(writer, bytes, size);
    }
    free(bytes);
    return is_known;
}

static void write_list(Writer *writer, Writer *items, size_t count)
{
    writer_array(writer, count);
    writer_raw(writer, items->bytes, items->length);
    writer->failed |= items->failed;
    writer_deinit(items);
}

void device_write_info(const Device *device, Writer *writer)
{
    Writer items = {0};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        for (cl_device_info query = queries[i].first; query <= queries[i].last; query++)
            count += write_answer(device, query, &items);
    write_list(writer, &items, count);
}

static size_t write_formats(const Device *device, cl_mem_object_type type, cl_mem_flags access,
                            Writer *writer)
{
    cl_image_format formats[FORMATS_MAX];
    cl_uint count = 0;
    if (clGetSupportedImageFormats(device->context, access, type, FORMATS_MAX, formats, &count) !=
        CL_SUCCESS)
        return 0;
    count = (cl_uint)min_u64(count, FORMATS_MAX);
    for (cl_uint i = 0; i < count; i++) {
        writer_array(writer, 4);
        writer_u64(writer, type);
        writer_u64(writer, access);
        writer_u64(writer, formats[i].image_channel_order);
        writer_u64(writer, formats[i].image_channel_data_type);
    }
    return count;
}

void device_write_image_formats(const Device *device, Writer *writer)
{
    static const cl_mem_flags accesses[] = {CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY};
    Writer items = {0};
    size_t count = 0;
    for (cl_mem_object_type type = CL_MEM_OBJECT_IMAGE2D;
         device->info.images && type <= CL_MEM_OBJECT_IMAGE1D_BUFFER; type++)
        for (size_t i = 0; i < COUNT_OF(accesses); i++)
            count += write_formats(device, type, accesses[i], &items);
    write_list(writer, &items, count);
}
