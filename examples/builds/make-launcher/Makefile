# An ordinary Makefile that knows nothing of ptxopt:
#   make NVCC="ptxopt nvcc"
NVCC = nvcc
NVCCFLAGS = -O3 -arch=sm_90
VPATH = ..

count: count.o main.o
	$(NVCC) $(NVCCFLAGS) $^ -o $@

%.o: %.cu
	$(NVCC) $(NVCCFLAGS) -MD -c $< -o $@

-include count.d main.d
