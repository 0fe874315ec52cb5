#include "inject/launch.h"

#include "inject/streams.h"

/* Four structures spell these fields alike. */
#define SHAPE_OF(call)                                                                        \
    {                                                                                         \
        {(call)->gridDimX, (call)->gridDimY, (call)->gridDimZ},                               \
            {(call)->blockDimX, (call)->blockDimY, (call)->blockDimZ}, (call)->sharedMemBytes \
    }

Launch launch_of_plain(const CUpti_CallbackData *call)
{
    cuLaunchKernel_params *given = (cuLaunchKernel_params *)call->functionParams;
    return (Launch){.function = &given->f,
                    .shape = SHAPE_OF(given),
                    .stream = stream_meant_by(call, given->hStream),
                    .parameters = given->kernelParams,
                    .extra = given->extra};
}

Launch launch_of_cooperative(const CUpti_CallbackData *call)
{
    cuLaunchCooperativeKernel_params *given = (cuLaunchCooperativeKernel_params *)call->functionParams;
    return (Launch){.function = &given->f,
                    .shape = SHAPE_OF(given),
                    .stream = stream_meant_by(call, given->hStream),
                    .parameters = given->kernelParams,
                    .cooperative = true};
}

Launch launch_of_extended(const CUpti_CallbackData *call)
{
    cuLaunchKernelEx_params *given = (cuLaunchKernelEx_params *)call->functionParams;
    const CUlaunchConfig *config = given->config ? given->config : &(const CUlaunchConfig){0};
    Launch launch = {.function = &given->f,
                     .shape = SHAPE_OF(config),
                     .stream = stream_meant_by(call, config->hStream),
                     .parameters = given->kernelParams,
                     .extra = given->extra};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            launch.cooperative = attribute->value.cooperative;
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            launch.cluster = attribute;
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            launch.starts_early = attribute->value.programmaticStreamSerializationAllowed;
    }
    return launch;
}

Launch launch_of_node(const CUDA_KERNEL_NODE_PARAMS *node)
{
    return (Launch){.shape = SHAPE_OF(node), .parameters = node->kernelParams, .extra = node->extra};
}

CUresult launch_again(const Launch *launch, CUfunction function, CUstream stream)
{
    const LaunchShape *shape = &launch->shape;
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = {shape->grid.x,
                             shape->grid.y,
                             shape->grid.z,
                             shape->block.x,
                             shape->block.y,
                             shape->block.z,
                             shape->dynamic_shared_bytes,
                             stream,
                             attributes,
                             0};
    if (launch->cooperative)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (launch->cluster)
        attributes[config.numAttrs++] = *launch->cluster;
    return api.cuLaunchKernelEx(&config, function, launch->parameters, launch->extra);
}

const void *launch_parameter(const Launch *launch, const PtxFunction *kernel, uint32_t position)
{
    if (launch->parameters)
        return launch->parameters[position];
    for (void *const *entry = launch->extra; entry && *entry != CU_LAUNCH_PARAM_END; entry += 2)
        if (*entry == CU_LAUNCH_PARAM_BUFFER_POINTER && entry[1])
            return (const char *)entry[1] + ptx_parameter_offset(kernel, position);
    return NULL;
}

Words launch_parameter_words(const Launch *launch, const PtxFunction *kernel)
{
    Words words = {0};
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const char *bytes = launch_parameter(launch, kernel, i);
        uint64_t word;
        for (size_t at = 0; bytes && at + sizeof word <= kernel->parameters[i]->size; at += sizeof word) {
            memcpy(&word, bytes + at, sizeof word);
            if (word >> 32)
                VEC_PUSH(words, word);
        }
    }
    return words;
}
