#include "client/icd/api/capabilities.h"

#include "client/icd/api/platform.h"
#include "proto/checked.h"

static const char *const working_extensions[] = {
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_device_uuid",
    "cl_khr_expect_assume",
    "cl_khr_extended_async_copies",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_icd",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_pci_bus_info",
    "cl_amd_device_attribute_query",
    "cl_amd_fp64",
    "cl_amd_media_ops",
    "cl_amd_media_ops2",
    "cl_amd_popcnt",
    "cl_amd_printf",
    "cl_amd_vec3",
    "cl_nv_compiler_options",
    "cl_nv_device_attribute_query",
    "cl_nv_pragma_unroll",
};

/* The features of OpenCL C 3.0 that ask nothing of the API, with what each adds to the atomics. */
static const struct {
    const char *name;
    cl_device_atomic_capabilities atomics;
} language_only_features[] = {
    {"__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL},
    {"__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST},
    {"__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES},
    {"__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE},
    {FEATURE_GENERIC_ADDRESS_SPACE, 0},
    {FEATURE_WORK_GROUP_FUNCTIONS, 0},
};

typedef struct {
    cl_name_version items[COUNT_OF(working_extensions) + 1];
    size_t count;
} NameList;

static void add(NameList *list, const char *name, cl_version version)
{
    cl_name_version *item = &list->items[list->count++];
    *item = (cl_name_version){.version = version};
    text_append(item->name, sizeof item->name, "%s", name);
}

static cl_int answer_list(const NameList *list, Info info)
{
    return info_bytes(info, list->items, list->count * sizeof list->items[0]);
}

static bool has_extension(const Device *device, const char *name)
{
    const char *all = device_text(device, CL_DEVICE_EXTENSIONS);
    size_t length = strlen(name);
    for (const char *at = all; (at = strstr(at, name)); at += length)
        if ((at == all || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static NameList list_extensions(const Device *device)
{
    NameList list = {.count = 0};
    for (size_t i = 0; i < COUNT_OF(working_extensions); i++)
        if (has_extension(device, working_extensions[i]))
            add(&list, working_extensions[i], CL_MAKE_VERSION(1, 0, 0));
    /* The daemon's scheduler provides this one, whatever the device has. */
    add(&list, "cl_khr_priority_hints", CL_MAKE_VERSION(1, 0, 0));
    return list;
}

cl_int answer_extension_names(const Device *device, Info info)
{
    NameList list = list_extensions(device);
    char names[sizeof list.items] = "";
    for (size_t i = 0; i < list.count; i++)
        text_append(names, sizeof names, "%s%s", i ? " " : "", list.items[i].name);
    return info_string(info, names);
}

cl_int answer_extensions(const Device *device, Info info)
{
    NameList list = list_extensions(device);
    return answer_list(&list, info);
}

/* Reads an item of one of the real driver's lists. False past its end. */
static bool read_item(const Device *device, cl_device_info list, size_t index,
                      cl_name_version *item)
{
    const Attribute *all = device_attribute(device, list);
    if (!all || index >= all->size / sizeof *item)
        return false;
    memcpy(item, all->value + index * sizeof *item, sizeof *item);
    item->name[sizeof item->name - 1] = '\0';
    return true;
}

static bool compiles_version_3(const Device *device)
{
    cl_name_version item;
    for (size_t i = 0; read_item(device, CL_DEVICE_OPENCL_C_ALL_VERSIONS, i, &item); i++)
        if (CL_VERSION_MAJOR(item.version) == 3)
            return true;
    return false;
}

static bool really_has_feature(const Device *device, const char *name)
{
    cl_name_version item;
    for (size_t i = 0; read_item(device, CL_DEVICE_OPENCL_C_FEATURES, i, &item); i++)
        if (strcmp(item.name, name) == 0)
            return true;
    return false;
}

cl_int answer_language_versions(const Device *device, Info info)
{
    NameList list = {.count = 0};
    for (unsigned minor = 0; minor <= 2; minor++)
        add(&list, "OpenCL C", CL_MAKE_VERSION(1U, minor, 0));
    if (compiles_version_3(device))
        add(&list, "OpenCL C", API_VERSION);
    return answer_list(&list, info);
}

static NameList list_features(const Device *device)
{
    NameList list = {.count = 0};
    if (strcmp(device_text(device, CL_DEVICE_PROFILE), "FULL_PROFILE") == 0)
        add(&list, "__opencl_c_int64", API_VERSION);
    if (has_extension(device, "cl_khr_fp64"))
        add(&list, "__opencl_c_fp64", API_VERSION);
    if (device->has_images)
        add(&list, "__opencl_c_images", API_VERSION);
    if (has_extension(device, "cl_khr_3d_image_writes"))
        add(&list, "__opencl_c_3d_image_writes", API_VERSION);
    for (size_t i = 0; i < COUNT_OF(language_only_features); i++)
        if (really_has_feature(device, language_only_features[i].name))
            add(&list, language_only_features[i].name, API_VERSION);
    return list;
}

cl_int answer_language_features(const Device *device, Info info)
{
    NameList list = list_features(device);
    return answer_list(&list, info);
}

bool offers_feature(const Device *device, const char *name)
{
    NameList list = list_features(device);
    for (size_t i = 0; i < list.count; i++)
        if (strcmp(list.items[i].name, name) == 0)
            return true;
    return false;
}

cl_device_atomic_capabilities offered_atomics(const Device *device)
{
    cl_device_atomic_capabilities atomics =
        CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
    for (size_t i = 0; i < COUNT_OF(language_only_features); i++)
        if (really_has_feature(device, language_only_features[i].name))
            atomics |= language_only_features[i].atomics;
    return atomics;
}

HidingOptions hide_absent_features(const Device *device, const char *options)
{
    HidingOptions hiding = {""};
    /* Earlier versions of the language have no optional features. */
    if (!options || !strstr(options, "-cl-std=CL3"))
        return hiding;
    cl_name_version item;
    for (size_t i = 0; read_item(device, CL_DEVICE_OPENCL_C_FEATURES, i, &item); i++)
        if (!offers_feature(device, item.name))
            text_append(hiding.text, sizeof hiding.text, "-U%s ", item.name);
    return hiding;
}
