/* The entry points that take any memory object. */
#include <stdlib.h>

#include "client/icd/api/api.h"
#include "client/icd/core/mapping.h"

typedef void(CL_CALLBACK *MemoryDestructor)(cl_mem memory, void *user_data);

cl_int clRetainMemObject(cl_mem memory)
{
    return api_retain(memory, OBJECT_MEMORY, CL_INVALID_MEM_OBJECT);
}

cl_int clReleaseMemObject(cl_mem memory)
{
    return api_release(memory, OBJECT_MEMORY, CL_INVALID_MEM_OBJECT);
}

cl_int clGetMemObjectInfo(cl_mem memory, cl_mem_info param_name, size_t param_value_size,
                          void *param_value, size_t *param_value_size_ret)
{
    API_ENTER();
    REQUIRE(object_is(memory, OBJECT_MEMORY), CL_INVALID_MEM_OBJECT);
    Info info = {param_value_size, param_value, param_value_size_ret};
    switch (param_name) {
    case CL_MEM_TYPE:
        return INFO(info, cl_mem_object_type, memory->object_type);
    case CL_MEM_FLAGS:
        return INFO(info, cl_mem_flags, memory->flags);
    case CL_MEM_SIZE:
        return INFO(info, size_t, memory->size);
    case CL_MEM_HOST_PTR:
        return INFO(info, void *, memory->host_pointer);
    case CL_MEM_MAP_COUNT:
        return INFO(info, cl_uint, mappings_count(memory));
    case CL_MEM_REFERENCE_COUNT:
        return INFO(info, cl_uint, memory->object.references);
    case CL_MEM_CONTEXT:
        return INFO(info, cl_context, memory->context);
    case CL_MEM_ASSOCIATED_MEMOBJECT:
        return INFO(info, cl_mem, memory->parent);
    case CL_MEM_OFFSET:
        return INFO(info, size_t, memory->offset);
    case CL_MEM_USES_SVM_POINTER:
        return INFO(info, cl_bool, CL_FALSE);
    case CL_MEM_PROPERTIES:
        return info_bytes(info, &(cl_mem_properties){0},
                          memory->has_property_list ? sizeof(cl_mem_properties) : 0);
    default:
        return CL_INVALID_VALUE;
    }
}

static void invoke_destructor(const Callback *callback)
{
    ((MemoryDestructor)callback->function)(callback->subject, callback->user_data);
}

cl_int clSetMemObjectDestructorCallback(cl_mem memory, MemoryDestructor pfn_notify, void *user_data)
{
    API_ENTER();
    REQUIRE(object_is(memory, OBJECT_MEMORY), CL_INVALID_MEM_OBJECT);
    REQUIRE(pfn_notify, CL_INVALID_VALUE);
    return object_add_destructor(
        memory, &(Callback){invoke_destructor, (void (*)(void))pfn_notify, .user_data = user_data});
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *mapped_ptr,
                               cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_UNMAP_MEM_OBJECT, wait_count, waits, event));
    REQUIRE(object_is(memory, OBJECT_MEMORY), CL_INVALID_MEM_OBJECT);
    REQUIRE(memory->context == queue->context, CL_INVALID_CONTEXT);
    return mapping_end(&command, memory, mapped_ptr);
}

/* Where contents lie between a device and the host is the daemon's choice, since it knows what
 * else needs the device. So only a migration between devices moves anything. */
cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                                  cl_mem_migration_flags flags, cl_uint wait_count,
                                  const cl_event *waits, cl_event *event)
{
    const cl_mem_migration_flags known =
        CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, wait_count, waits, event));
    REQUIRE(count && objects && !(flags & ~known), CL_INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++) {
        REQUIRE(object_is(objects[i], OBJECT_MEMORY), CL_INVALID_MEM_OBJECT);
        REQUIRE(objects[i]->context == queue->context, CL_INVALID_CONTEXT);
    }
    if (flags & CL_MIGRATE_MEM_OBJECT_HOST)
        return command_submit(&command);

    Use *uses = malloc(count * sizeof *uses);
    REQUIRE(uses, CL_OUT_OF_HOST_MEMORY);
    for (cl_uint i = 0; i < count; i++)
        uses[i] = (Use){objects[i], flags ? ACCESS_DISCARD : ACCESS_READ};
    command.uses = uses;
    command.use_count = count;
    cl_int status = command_submit(&command);
    free(uses);
    return status;
}
