# See run.sh.
lw_cuda_program(threads SOURCES threads.cu FLAGS -g -arch=compute_90 -Xcompiler -fsanitize=thread -ldl
                -Xlinker --export-dynamic)
