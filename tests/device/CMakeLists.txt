lw_test(device SOURCES test_device.c USES lw_device lw_cuda_headers)
lw_test(device_table SOURCES test_table.c USES lw_device)
