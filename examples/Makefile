# Builds the example programs as OUT/PROGRAM.FORM. bench.sh drives it; see there for the forms.
#   make -C examples out/sparse_mma.plain out/sparse_mma.default

here := $(dir $(lastword $(MAKEFILE_LIST)))
OUT ?= out
ARCH ?= sm_90
NVCC ?= nvcc
PTXOPT ?= ptxopt
NVCCFLAGS ?= -O3

vpath %.cu $(addprefix $(here),core apps other harm faults reports fresh launch)
ptxopt_file := $(shell command -v $(PTXOPT))
headers := $(wildcard $(here)*.cuh $(here)*/*.cuh)
# A source's "// FLAGS:" line takes the place of -arch, even if it names no GPU.
source_flags = $(shell sed -n 's|^// FLAGS:||p' $<)
compile = $(NVCC) $(NVCCFLAGS) $(or $(source_flags),-arch=$(ARCH)) $< -o $@

$(OUT)/%.ptx: %.cu $(headers) $(OUT)/plain.flags
	$(compile) -ptx

$(OUT)/%.plain: %.cu $(headers) $(OUT)/plain.flags
	$(compile)

$(OUT)/%.hinted: %.cu $(headers) $(OUT)/hinted.flags $(ptxopt_file)
	$(PTXOPT) $(PTXOPT_FLAGS) $(compile) -DHINTED -I$(here)../include -I$(dir $(ptxopt_file))../include

$(OUT)/%.tuned-all: %.cu $(headers) $(OUT)/tuned.flags $(ptxopt_file) $(OUT)/%.tune
	$(PTXOPT) $(PTXOPT_FLAGS) --tuning $(OUT)/$*.tune $(compile)

# Here the stem is PROGRAM@CASE.
program_of = $(firstword $(subst @, ,$1))
.SECONDEXPANSION:
$(OUT)/%.tuned: $$(call program_of,$$*).cu $(headers) $(OUT)/tuned.flags $(ptxopt_file) $(OUT)/%.tune
	$(PTXOPT) $(PTXOPT_FLAGS) --tuning $(OUT)/$*.tune $(compile)

define by_hand
$$(OUT)/%.hand$1: %.cu $$(headers) $$(OUT)/plain.flags
	$$(compile) -DBY_HAND=$1
endef
$(foreach number,1 2 3 4 5,$(eval $(call by_hand,$(number))))

OPTIONS_force = --force
define with_options
$$(OUT)/%.$1: %.cu $$(headers) $$(OUT)/$1.flags $$(ptxopt_file)
	$$(PTXOPT) $$(PTXOPT_FLAGS) $$(OPTIONS_$1) $$(compile)
endef
$(foreach form,default $(patsubst OPTIONS_%,%,$(filter OPTIONS_%,$(.VARIABLES))),\
	$(eval $(call with_options,$(form))))

# Touched only when the flags change, so that no form is ever timed from a stale build.
$(OUT)/%.flags: export flags = $(NVCC) $(NVCCFLAGS) $(ARCH) \
	$(if $(filter plain,$*),,$(PTXOPT) $(PTXOPT_FLAGS) $(OPTIONS_$*))
$(OUT)/%.flags: always
	@mkdir -p $(OUT) && printf '%s\n' "$$flags" | cmp -s - $@ || printf '%s\n' "$$flags" > $@

.PHONY: always
.PRECIOUS: $(OUT)/%.flags
.DELETE_ON_ERROR:
