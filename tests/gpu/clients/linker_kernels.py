"""Links two pieces of PTX with the driver's linker, as older clients do, and loads a copy of the cubin."""

import ctypes
from ctypes import byref, c_size_t, c_uint64, c_void_p

HEADER = b".version 7.0\n.target sm_75\n.address_size 64\n"
FUNCTION = b""".visible .func (.param .b32 r) scale(.param .b32 x) {
.reg .b32 v; ld.param.b32 v, [x]; shl.b32 v, v, 5; st.param.b32 [r], v; ret; }"""
KERNEL = b""".extern .func (.param .b32 r) scale(.param .b32 x);
.visible .entry fill(.param .u64 out) {
.reg .b32 t; .reg .b64 p; .param .b32 given; .param .b32 got;
mov.u32 t, %tid.x; st.param.b32 [given], t; call (got), scale, (given); ld.param.b32 t, [got];
ld.param.u64 p, [out]; mad.wide.u32 p, t, 1, p; st.global.u32 [p], t; ret; }"""
INPUT_PTX = 1

driver = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    status = getattr(driver, name)(*arguments)
    assert status == 0, f"{name} gave {status}"


context, link, cubin, module, kernel = (c_void_p() for _ in range(5))
size, out, words = c_size_t(), c_uint64(), (ctypes.c_uint32 * 256)()
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", byref(context), 0)
call("cuCtxSetCurrent", context)
call("cuLinkCreate_v2", 0, None, None, byref(link))
for ptx in HEADER + FUNCTION, HEADER + KERNEL:
    call("cuLinkAddData_v2", link, INPUT_PTX, ptx, c_size_t(len(ptx) + 1), None, 0, None, None)
call("cuLinkComplete", link, byref(cubin), byref(size))
image = ctypes.string_at(cubin, size.value)
call("cuLinkDestroy", link)
call("cuModuleLoadData", byref(module), image)
call("cuModuleGetFunction", byref(kernel), module, b"fill")
call("cuMemAlloc_v2", byref(out), c_size_t(ctypes.sizeof(words)))
call("cuLaunchKernel", kernel, 1, 1, 1, 32, 1, 1, 0, None, (c_void_p * 1)(ctypes.addressof(out)), None)
call("cuMemcpyDtoH_v2", words, out, c_size_t(ctypes.sizeof(words)))
print(words[::8])
