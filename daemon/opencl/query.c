#include "daemon/opencl/query.h"

#include <stdlib.h>

#include "daemon/opencl/driver.h"
#include "proto/checked.h"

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

static void write_offer(const ImageOffer *offer, cl_mem_flags access, Writer *writer)
{
    writer_array(writer, 4);
    writer_u64(writer, offer->type);
    writer_u64(writer, access);
    writer_u64(writer, offer->texel.order);
    writer_u64(writer, offer->texel.type);
}

void device_write_image_formats(const Device *device, Writer *writer)
{
    size_t count;
    const ImageOffer *offers = device_image_offers(device, &count);
    writer_array(writer, count);
    for (size_t i = 0; i < count; i++) {
        bool reads = offers[i].is_readable, writes = offers[i].is_writable;
        write_offer(&offers[i],
                    (reads ? CL_MEM_READ_ONLY : 0) | (writes ? CL_MEM_WRITE_ONLY : 0) |
                        (reads && writes ? CL_MEM_READ_WRITE : 0),
                    writer);
    }
}
