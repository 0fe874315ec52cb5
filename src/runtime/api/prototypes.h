/* The implementations that serve several of CUDA's functions, or one whose type is not in the headers of every
 * version. Each may leave out trailing parameters that it has no use for. */
#pragma once

#include <cuda.h>

#include "runtime/context.h"

/* closed.c */
cudaError_t api_private_table(const void **table, const void *id);

/* copy.c */
cudaError_t api_copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t api_copy_peer(void *to, int to_ordinal, const void *from, int from_ordinal, size_t bytes,
                          cudaStream_t stream);
cudaError_t api_copy_to_symbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                               enum cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t api_copy_from_symbol(void *to, const void *symbol, size_t bytes, size_t offset, enum cudaMemcpyKind kind,
                                 cudaStream_t stream);
cudaError_t api_copy_2d(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                        enum cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t api_copy_2d_to_array(const Array *to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
                                 size_t height, enum cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t api_copy_2d_from_array(void *to, size_t pitch, const Array *from, size_t x, size_t y, size_t width,
                                   size_t height, enum cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t api_copy_to_array(const Array *to, size_t x, size_t y, const void *from, size_t bytes,
                              enum cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t api_copy_from_array(void *to, const Array *from, size_t x, size_t y, size_t bytes, enum cudaMemcpyKind kind,
                                cudaStream_t stream);
cudaError_t api_copy_3d(const struct cudaMemcpy3DParms *parameters, cudaStream_t stream);
cudaError_t api_copy_3d_peer(const struct cudaMemcpy3DPeerParms *p, cudaStream_t stream);
cudaError_t api_fill(void *to, int value, size_t bytes, cudaStream_t stream);
cudaError_t api_fill_2d(void *to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream);
cudaError_t api_fill_3d(struct cudaPitchedPtr to, int value, struct cudaExtent extent, cudaStream_t stream);
cudaError_t api_fill_16(void *to, uint16_t value, size_t count, cudaStream_t stream);
cudaError_t api_fill_32(void *to, uint32_t value, size_t count, cudaStream_t stream);
cudaError_t api_fill_2d_16(void *to, size_t pitch, uint16_t value, size_t width, size_t height, cudaStream_t stream);
cudaError_t api_fill_2d_32(void *to, size_t pitch, uint32_t value, size_t width, size_t height, cudaStream_t stream);
cudaError_t api_copy_anywhere(void *to, const void *from, size_t bytes, cudaStream_t stream);
cudaError_t api_copy_to_device(void *to, const void *from, size_t bytes, cudaStream_t stream);
cudaError_t api_copy_to_host(void *to, const void *from, size_t bytes, cudaStream_t stream);
cudaError_t api_copy_on_device(void *to, const void *from, size_t bytes, cudaStream_t stream);
cudaError_t api_copy_between_contexts(void *to, const Context *to_context, const void *from,
                                      const Context *from_context, size_t bytes, cudaStream_t stream);
cudaError_t api_copy_into_row(const Array *to, size_t x, const void *from, size_t bytes, cudaStream_t stream);
cudaError_t api_copy_out_of_row(void *to, const Array *from, size_t x, size_t bytes, cudaStream_t stream);
cudaError_t api_copy_described_3d(const CUDA_MEMCPY3D *p, cudaStream_t stream);
cudaError_t api_copy_described_2d(const CUDA_MEMCPY2D *p, cudaStream_t stream);

/* device.c */
cudaError_t api_runtime_version(int *version);
cudaError_t api_shared_memory_config(int *configuration);

/* driver.c */
cudaError_t api_driver_init(unsigned flags);
cudaError_t api_driver_device(int *device, int ordinal);
cudaError_t api_driver_device_name(char *name, int size, int ordinal);
cudaError_t api_driver_device_uuid(cudaUUID_t *uuid, int ordinal);
cudaError_t api_driver_device_memory(size_t *bytes, int ordinal);
cudaError_t api_driver_compute_capability(int *major, int *minor, int ordinal);
cudaError_t api_primary_retain(Context **primary, int ordinal);
cudaError_t api_primary_release(int ordinal);
cudaError_t api_primary_reset(int ordinal);
cudaError_t api_primary_set_flags(int ordinal, unsigned flags);
cudaError_t api_primary_state(int ordinal, unsigned *flags, int *active);
cudaError_t api_context_push(Context *context);
cudaError_t api_context_pop(Context **context);
cudaError_t api_context_set_current(Context *context);
cudaError_t api_context_current(Context **context);
cudaError_t api_context_create(Context **context, unsigned flags, int ordinal);
cudaError_t api_context_create_v3(Context **context, const void *affinities, int count, unsigned flags, int ordinal);
cudaError_t api_context_create_v4(Context **context, const void *const *parameters, unsigned flags, int ordinal);
cudaError_t api_context_destroy(Context *context);
cudaError_t api_context_device(int *ordinal, Context *context);
cudaError_t api_current_device(int *ordinal);
cudaError_t api_context_id(Context *context, unsigned long long *id);
cudaError_t api_context_version(Context *context, unsigned *version);
cudaError_t api_context_synchronize(Context *context);
cudaError_t api_context_enable_peer(Context *peer, unsigned flags);
cudaError_t api_context_disable_peer(Context *peer);
cudaError_t api_address_range(void **base, size_t *size, const void *pointer);
cudaError_t api_pointer_attribute(void *answer, CUpointer_attribute attribute, const void *pointer);
cudaError_t api_pointer_attributes(unsigned count, const CUpointer_attribute *attributes, void *const *answers,
                                   const void *pointer);
cudaError_t api_driver_entry_point(const char *name, Door **door, int version, uint64_t flags, int *status);
cudaError_t api_driver_entry_point_v1(const char *name, Door **door, int version, uint64_t flags);
cudaError_t api_runtime_entry_point(const char *name, Door **door, uint64_t flags, int *status);

/* driver_module.c */
cudaError_t api_module_load(Module **module, const void *image);
cudaError_t api_module_load_file(Module **module, const char *path);
cudaError_t api_module_load_with_options(Module **module, const void *image, unsigned count,
                                         const CUjit_option *options, void **values);
cudaError_t api_module_unload(Module *module);
cudaError_t api_module_loading_mode(CUmoduleLoadingMode *mode);
cudaError_t api_library_module(Module **module, Module *library);
cudaError_t api_module_function(Function **function, Module *module, const char *name);
cudaError_t api_module_functions(Function **functions, unsigned room, Module *module);
cudaError_t api_module_function_count(unsigned *count, const Module *module);
cudaError_t api_module_variable(void **address, size_t *size, Module *module, const char *name);
cudaError_t api_function_module(Module **module, const void *handle);
cudaError_t api_function_attribute(int *value, int attribute, const void *function);
cudaError_t api_kernel_attribute(int *value, int attribute, const void *kernel, int ordinal);
cudaError_t api_kernel_set_attribute(const void *kernel, int attribute, int value, int ordinal);
cudaError_t api_driver_kernel_set_attribute(int attribute, int value, const void *kernel, int ordinal);
cudaError_t api_driver_launch(const void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                              unsigned block_y, unsigned block_z, unsigned dynamic_shared_bytes, cudaStream_t stream,
                              void **arguments, void **extra);
cudaError_t api_driver_launch_cooperative(const void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                          unsigned block_x, unsigned block_y, unsigned block_z,
                                          unsigned dynamic_shared_bytes, cudaStream_t stream, void **arguments);
cudaError_t api_driver_launch_extended(const CUlaunchConfig *config, const void *function, void **arguments,
                                       void **extra);

/* error.c */
cudaError_t api_refused(void);
cudaError_t api_no_effect(void);
cudaError_t api_profiler_start(void);
cudaError_t api_profiler_stop(void);

/* graph.c */
cudaError_t api_graph_edges(Graph *graph, Node **from, Node **to, void *edge_data, size_t *count);
cudaError_t api_node_dependencies(const Node *node, Node **nodes, void *edge_data, size_t *count);
cudaError_t api_node_dependents(const Node *node, Node **nodes, void *edge_data, size_t *count);
cudaError_t api_add_edges(const Graph *graph, Node *const *from, Node *const *to, const void *edge_data, size_t count);
cudaError_t api_remove_edges(const Graph *graph, Node *const *from, Node *const *to, const void *edge_data,
                             size_t count);
cudaError_t api_begin_capture_to_graph(cudaStream_t handle, Graph *graph, Node *const *dependencies,
                                       const void *edge_data, size_t count, enum cudaStreamCaptureMode mode);
cudaError_t api_capture_info(cudaStream_t handle, enum cudaStreamCaptureStatus *status, unsigned long long *id,
                             Graph **graph, Node *const **dependencies, const void **edge_data, size_t *count);
cudaError_t api_update_capture(cudaStream_t handle, Node *const *dependencies, const void *edge_data, size_t count,
                               unsigned flags);
cudaError_t api_graph_edges_12(Graph *graph, Node **from, Node **to, size_t *count);
cudaError_t api_node_dependencies_12(const Node *node, Node **nodes, size_t *count);
cudaError_t api_node_dependents_12(const Node *node, Node **nodes, size_t *count);
cudaError_t api_add_edges_12(const Graph *graph, Node *const *from, Node *const *to, size_t count);
cudaError_t api_remove_edges_12(const Graph *graph, Node *const *from, Node *const *to, size_t count);
cudaError_t api_capture_info_12(cudaStream_t handle, enum cudaStreamCaptureStatus *status, unsigned long long *id,
                                Graph **graph, Node *const **dependencies, size_t *count);
cudaError_t api_update_capture_12(cudaStream_t handle, Node *const *dependencies, size_t count, unsigned flags);

/* launch.c */
cudaError_t api_launch(const void *function, Dim3 grid, Dim3 block, void **arguments, size_t dynamic_shared_bytes,
                       cudaStream_t stream);
cudaError_t api_launch_cooperative(const void *function, Dim3 grid, Dim3 block, void **arguments,
                                   size_t dynamic_shared_bytes, cudaStream_t stream);
cudaError_t api_launch_extended(const cudaLaunchConfig_t *config, const void *function, void **arguments);
cudaError_t api_function_attributes(struct cudaFuncAttributes *attributes, const void *function);
cudaError_t api_function_hint(const void *handle);
cudaError_t api_function_name(const char **name, const void *handle);
cudaError_t api_function_parameter(const void *handle, size_t index, size_t *offset, size_t *size);
cudaError_t api_best_block_size(int *grid_size, int *block_size, const void *handle, CUoccupancyB2DSize shared_for,
                                size_t dynamic_shared_bytes, int limit);

/* link.c */
cudaError_t api_link_create(unsigned count, const CUjit_option *options, void **values, CUlinkState *link);
cudaError_t api_link_add_data(CUlinkState link, CUjitInputType type, const void *data, size_t size);
cudaError_t api_link_add_file(CUlinkState link, CUjitInputType type, const char *path);
cudaError_t api_link_complete(CUlinkState link, void **image, size_t *size);
cudaError_t api_link_destroy(CUlinkState link);

/* mapping.c */
cudaError_t api_mapping_granularity(size_t *bytes);
cudaError_t api_piece_create(void **handle, size_t size, const CUmemAllocationProp *properties);
cudaError_t api_piece_release(void *handle);
cudaError_t api_piece_properties(CUmemAllocationProp *properties, const void *handle);
cudaError_t api_piece_export(int *file, const void *handle, CUmemAllocationHandleType type);
cudaError_t api_piece_import(void **handle, intptr_t given, CUmemAllocationHandleType type);
cudaError_t api_address_reserve(char **base, size_t size, size_t alignment, char *wanted);
cudaError_t api_address_free(char *base, size_t size);
cudaError_t api_map(char *base, size_t size, size_t offset, const void *handle);
cudaError_t api_unmap(char *base, size_t size);
cudaError_t api_set_access(char *base, size_t size, const CUmemAccessDesc *grants, size_t count);
cudaError_t api_get_access(unsigned long long *flags, const CUmemLocation *location, char *address);
cudaError_t api_piece_retain(void **handle, char *address);

/* memory.c */
cudaError_t api_advise(const void *pointer, size_t size, enum cudaMemoryAdvise advice, struct cudaMemLocation location);
cudaError_t api_advise_12(const void *pointer, size_t size, enum cudaMemoryAdvise advice, int ordinal);
cudaError_t api_prefetch(const void *pointer, size_t size, struct cudaMemLocation location, unsigned flags,
                         cudaStream_t handle);
cudaError_t api_prefetch_12(const void *pointer, size_t size, int ordinal, cudaStream_t handle);

/* node.c */
cudaError_t api_add_node(Node **node, Graph *graph, Node *const *dependencies, const void *edge_data, size_t count,
                         struct cudaGraphNodeParams *parameters);
cudaError_t api_node_event(const Node *node, Event **event);
cudaError_t api_add_node_12(Node **node, Graph *graph, Node *const *dependencies, size_t count,
                            struct cudaGraphNodeParams *p);

/* properties.c */
cudaError_t api_device_properties_12(struct cudaDeviceProp *properties, int ordinal);
cudaError_t api_device_properties(struct cudaDeviceProp *properties, int ordinal);

/* register.c */
Module *api___cudaRegisterFatBinary(const void *wrapper);
void api___cudaUnregisterFatBinary(Module *module);
void api___cudaRegisterFunction(Module *module, const void *host_stub, const char *device_function, const char *symbol);
void api___cudaRegisterVar(Module *module, const void *host_shadow, const char *device_address, const char *name);
void api___cudaRegisterManagedVar(Module *module, const void *host_pointer, const char *device_address,
                                  const char *name, int external, size_t size);
char api___cudaInitModule(Module *module);
cudaError_t api___cudaPushCallConfiguration(Dim3 grid, Dim3 block, size_t dynamic_shared_bytes, cudaStream_t stream);
cudaError_t api___cudaPopCallConfiguration(Dim3 *grid, Dim3 *block, size_t *dynamic_shared_bytes, cudaStream_t *stream);
cudaError_t api_function_handle(Function **function, const void *host_stub);

/* stream.c */
cudaError_t api_stream_device(cudaStream_t handle, int *ordinal);
cudaError_t api_stream_context(cudaStream_t handle, Context **context);
cudaError_t api_stream_contexts(cudaStream_t handle, Context **context, void **green_context);
cudaError_t api_stream_write_word(cudaStream_t handle, void *word, uint32_t value);
cudaError_t api_stream_wait_word(cudaStream_t handle, const void *word, uint32_t value, unsigned flags);

/* texture.c */
cudaError_t api_driver_array_create_3d(Array **array, const CUDA_ARRAY3D_DESCRIPTOR *shape);
cudaError_t api_driver_array_create(Array **array, const CUDA_ARRAY_DESCRIPTOR *shape);
cudaError_t api_driver_texture_create(cudaTextureObject_t *texture, const CUDA_RESOURCE_DESC *given,
                                      const CUDA_TEXTURE_DESC *how, const struct cudaResourceViewDesc *view);
cudaError_t api_driver_surface_create(cudaSurfaceObject_t *surface, const CUDA_RESOURCE_DESC *given);
