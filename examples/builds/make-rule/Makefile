# For programs that load their kernels through the driver API.
ARCH = sm_90
VPATH = ..

count.cubin:

%.ptx: %.cu
	nvcc -O3 -arch=$(ARCH) -ptx $< -o $@

%.opt.ptx: %.ptx
	ptxopt --arch=$(ARCH) $< -o $@

%.cubin: %.opt.ptx
	ptxas -arch=$(ARCH) $< -o $@

.SECONDARY:
