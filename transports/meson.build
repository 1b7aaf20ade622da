transports_inc = include_directories('.')
transport_sources = files('cuda_ipc/cuda_ipc.c')
