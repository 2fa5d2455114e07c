include_HEADERS = include/ptxopt.h include/ptxopt_hints.cuh
