/* Making programs: from source, from binaries, and by building, compiling and linking. */
#include <stdlib.h>

#include "client/icd/api/api.h"
#include "client/icd/api/capabilities.h"
#include "client/icd/core/program.h"

typedef void(CL_CALLBACK *ProgramCallback)(cl_program program, void *user_data);

static SlotList all_slots(const Context *context)
{
    SlotList all = {.count = context->device_count};
    for (unsigned slot = 0; slot < all.count; slot++)
        all.slots[slot] = slot;
    return all;
}

/* No devices mean all that are `allowed`. One that is repeated counts once. */
static cl_int choose_slots(const Context *context, const SlotList *allowed, cl_uint count,
                           const cl_device_id *devices, SlotList *chosen)
{
    REQUIRE(!count == !devices, CL_INVALID_VALUE);
    *chosen = count ? (SlotList){0} : *allowed;
    for (cl_uint i = 0; i < count; i++) {
        unsigned slot;
        REQUIRE(context_find_slot(context, devices[i], &slot) && slot_list_has(allowed, slot),
                CL_INVALID_DEVICE);
        if (!slot_list_has(chosen, slot))
            chosen->slots[chosen->count++] = slot;
    }
    return CL_SUCCESS;
}

static void invoke(const Callback *callback)
{
    ((ProgramCallback)callback->function)(callback->subject, callback->user_data);
}

/* The work is done by the time that an entry point returns, so that is when it calls back. */
static cl_int prepare_callback(ProgramCallback function, void *user_data, Callback **callback)
{
    *callback = function ? callback_copy(&(Callback){invoke, (void (*)(void))function,
                                                     .user_data = user_data, .holds_subject = true})
                         : NULL;
    return function && !*callback ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

static void call_back(Callback *callback, Program *program)
{
    if (!callback)
        return;
    callback->subject = object_hold(program);
    callback_defer(callback);
}

static cl_int create_from_source(Context *context, cl_uint count, const char **strings,
                                 const size_t *lengths, Program **made)
{
    REQUIRE(object_is(context, OBJECT_CONTEXT), CL_INVALID_CONTEXT);
    REQUIRE(count && strings, CL_INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++)
        REQUIRE(strings[i], CL_INVALID_VALUE);
    SlotList all = all_slots(context);
    REQUIRE(*made = program_new(context, &all), CL_OUT_OF_HOST_MEMORY);

    /* Many programs give a length that counts the terminator. */
    Writer source = {0};
    for (cl_uint i = 0; i < count; i++)
        writer_raw(&source, strings[i],
                   lengths && lengths[i] ? strnlen(strings[i], lengths[i]) : strlen(strings[i]));
    writer_raw(&source, "", 1);
    (*made)->source = source.bytes;
    return source.failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret)
{
    API_ENTER();
    Program *program = NULL;
    cl_int status = create_from_source(context, count, strings, lengths, &program);
    return api_created(status, program, errcode_ret);
}

static cl_int create_from_binaries(Context *context, cl_uint count, const cl_device_id *devices,
                                   const size_t *lengths, const unsigned char **binaries,
                                   cl_int *statuses, Program **made)
{
    REQUIRE(object_is(context, OBJECT_CONTEXT), CL_INVALID_CONTEXT);
    REQUIRE(count, CL_INVALID_VALUE);
    SlotList all = all_slots(context), chosen;
    TRY(choose_slots(context, &all, count, devices, &chosen));
    REQUIRE(chosen.count == count, CL_INVALID_DEVICE);
    REQUIRE(lengths && binaries, CL_INVALID_VALUE);
    REQUIRE(*made = program_new(context, &chosen), CL_OUT_OF_HOST_MEMORY);

    cl_int overall = CL_SUCCESS;
    for (cl_uint i = 0; i < count; i++) {
        cl_int status = lengths[i] && binaries[i]
                            ? program_load(*made, chosen.slots[i], binaries[i], lengths[i])
                            : CL_INVALID_VALUE;
        if (statuses)
            statuses[i] = status;
        if (!overall || status == CL_INVALID_VALUE)
            overall = status;
    }
    return overall;
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint num_devices,
                                     const cl_device_id *device_list, const size_t *lengths,
                                     const unsigned char **binaries, cl_int *binary_status,
                                     cl_int *errcode_ret)
{
    API_ENTER();
    Program *program = NULL;
    cl_int status = create_from_binaries(context, num_devices, device_list, lengths, binaries,
                                         binary_status, &program);
    return api_created(status, program, errcode_ret);
}

/* No device lists a built-in kernel, so every name is invalid. */
cl_program clCreateProgramWithBuiltInKernels(cl_context context, cl_uint num_devices,
                                             const cl_device_id *device_list,
                                             const char *kernel_names, cl_int *errcode_ret)
{
    (void)kernel_names;
    API_ENTER();
    if (!object_is(context, OBJECT_CONTEXT))
        return api_created(CL_INVALID_CONTEXT, NULL, errcode_ret);
    SlotList all = all_slots(context), chosen;
    cl_int status = choose_slots(context, &all, num_devices, device_list, &chosen);
    return api_created(status ? status : CL_INVALID_VALUE, NULL, errcode_ret);
}

cl_int clRetainProgram(cl_program program)
{
    return api_retain(program, OBJECT_PROGRAM, CL_INVALID_PROGRAM);
}

cl_int clReleaseProgram(cl_program program)
{
    return api_release(program, OBJECT_PROGRAM, CL_INVALID_PROGRAM);
}

/* Keeps the programs alive and unchanged while the caller unlocks. */
static void begin_reading(Program *const *programs, cl_uint count)
{
    for (cl_uint i = 0; i < count; i++)
        ((Program *)object_hold(programs[i]))->readers++;
}

static void end_reading(Program *const *programs, cl_uint count)
{
    for (cl_uint i = 0; i < count; i++) {
        programs[i]->readers--;
        object_drop(programs[i]);
    }
}

/* A build if `headers` is NULL, and else a compile. */
static cl_int translate(Program *program, cl_uint device_count, const cl_device_id *devices,
                        const char *options, const EmbeddedHeaders *headers,
                        ProgramCallback function, void *user_data)
{
    SlotList chosen;
    Callback *callback;
    TRY(choose_slots(program->context, &program->devices, device_count, devices, &chosen));
    REQUIRE(function || !user_data, CL_INVALID_VALUE);
    REQUIRE(!program->is_building && !program->readers && !program->attached_kernels &&
                !program->is_linked && (program->source || !headers),
            CL_INVALID_OPERATION);
    TRY(prepare_callback(function, user_data, &callback));

    object_hold(program);
    program->is_building = true;
    for (unsigned i = 0; i < chosen.count; i++)
        program->executables[chosen.slots[i]] = NULL;
    cl_int overall = CL_SUCCESS;
    for (unsigned i = 0; i < chosen.count; i++) {
        unsigned slot = chosen.slots[i];
        HidingOptions hiding = hide_absent_features(program->context->devices[slot], options);
        cl_int status = headers ? program_compile(program, slot, hiding.text, options, headers)
                                : program_build(program, slot, hiding.text, options);
        overall = overall ? overall : status;
    }
    program->is_building = false;
    call_back(callback, program);
    object_drop(program);
    return overall;
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, ProgramCallback pfn_notify, void *user_data)
{
    API_ENTER();
    REQUIRE(object_is(program, OBJECT_PROGRAM), CL_INVALID_PROGRAM);
    return translate(program, num_devices, device_list, options, NULL, pfn_notify, user_data);
}

cl_int clCompileProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                        const char *options, cl_uint num_input_headers,
                        const cl_program *input_headers, const char **header_include_names,
                        ProgramCallback pfn_notify, void *user_data)
{
    API_ENTER();
    REQUIRE(object_is(program, OBJECT_PROGRAM), CL_INVALID_PROGRAM);
    REQUIRE(!num_input_headers == !input_headers && !num_input_headers == !header_include_names,
            CL_INVALID_VALUE);
    for (cl_uint i = 0; i < num_input_headers; i++) {
        REQUIRE(object_is(input_headers[i], OBJECT_PROGRAM), CL_INVALID_PROGRAM);
        REQUIRE(header_include_names[i], CL_INVALID_VALUE);
        REQUIRE(input_headers[i]->source, CL_INVALID_OPERATION);
    }
    /* A source never changes, so the headers need only stay alive. */
    for (cl_uint i = 0; i < num_input_headers; i++)
        object_hold(input_headers[i]);
    EmbeddedHeaders headers = {header_include_names, input_headers, num_input_headers};
    cl_int status =
        translate(program, num_devices, device_list, options, &headers, pfn_notify, user_data);
    for (cl_uint i = 0; i < num_input_headers; i++)
        object_drop(input_headers[i]);
    return status;
}

static bool can_be_linked(const Program *program, unsigned slot)
{
    cl_program_binary_type type = program->builds[slot].type;
    return type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT || type == CL_PROGRAM_BINARY_TYPE_LIBRARY;
}

/* A device is linked for if all the inputs have something for it, and passed over if none has. */
static cl_int check_inputs(const Context *context, const SlotList *chosen, Program *const *inputs,
                           cl_uint count)
{
    REQUIRE(count && inputs, CL_INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++)
        REQUIRE(object_is(inputs[i], OBJECT_PROGRAM), CL_INVALID_PROGRAM);
    for (cl_uint i = 0; i < count; i++) {
        REQUIRE(inputs[i]->context == context, CL_INVALID_CONTEXT);
        REQUIRE(!inputs[i]->is_building, CL_INVALID_OPERATION);
    }
    bool has_work = false;
    for (unsigned at = 0; at < chosen->count; at++) {
        bool is_linked = can_be_linked(inputs[0], chosen->slots[at]);
        for (cl_uint i = 1; i < count; i++)
            REQUIRE(can_be_linked(inputs[i], chosen->slots[at]) == is_linked, CL_INVALID_OPERATION);
        has_work |= is_linked;
    }
    return has_work ? CL_SUCCESS : CL_INVALID_OPERATION;
}

static cl_int link_all(Program *program, const char *options, Program *const *inputs, cl_uint count)
{
    cl_int overall = CL_SUCCESS;
    program->is_linked = true;
    begin_reading(inputs, count);
    for (unsigned i = 0; i < program->devices.count; i++) {
        unsigned slot = program->devices.slots[i];
        cl_int status = can_be_linked(inputs[0], slot)
                            ? program_link(program, slot, options, inputs, count)
                            : CL_SUCCESS;
        overall = overall ? overall : status;
    }
    end_reading(inputs, count);
    return overall;
}

static cl_int create_for_link(Context *context, cl_uint device_count, const cl_device_id *devices,
                              Program *const *inputs, cl_uint input_count, Program **made)
{
    REQUIRE(object_is(context, OBJECT_CONTEXT), CL_INVALID_CONTEXT);
    SlotList all = all_slots(context), chosen;
    TRY(choose_slots(context, &all, device_count, devices, &chosen));
    TRY(check_inputs(context, &chosen, inputs, input_count));
    return (*made = program_new(context, &chosen)) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

cl_program clLinkProgram(cl_context context, cl_uint num_devices, const cl_device_id *device_list,
                         const char *options, cl_uint num_input_programs,
                         const cl_program *input_programs, ProgramCallback pfn_notify,
                         void *user_data, cl_int *errcode_ret)
{
    API_ENTER();
    Program *program = NULL;
    Callback *callback = NULL;
    cl_int status = create_for_link(context, num_devices, device_list, input_programs,
                                    num_input_programs, &program);
    if (!status)
        status = pfn_notify || !user_data ? prepare_callback(pfn_notify, user_data, &callback)
                                          : CL_INVALID_VALUE;
    if (!status)
        status = link_all(program, options, input_programs, num_input_programs);
    if (status && status != CL_LINK_PROGRAM_FAILURE) {
        free(callback);
        return api_created(status, program, errcode_ret);
    }
    /* A link that has failed still gives a program, for the sake of its log. */
    call_back(callback, program);
    if (errcode_ret)
        *errcode_ret = status;
    return program;
}
