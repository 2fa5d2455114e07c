EXTRA_DIST += tests/ptx

include tests/runtime/local.mk
include tests/integration/local.mk
