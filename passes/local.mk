librewriter_la_SOURCES += \
	passes/cache_tables.c \
	passes/clone_flags.c \
	passes/cost/cost.c passes/cost/cost.h \
	passes/cost/counts.c passes/cost/counts.h \
	passes/cost/division_cost.c passes/cost/division_cost.h \
	passes/cost/estimate.c passes/cost/estimate.h \
	passes/cost/forecast.c passes/cost/forecast.h \
	passes/cost/machine.c passes/cost/machine.h \
	passes/cost/neighbours.c passes/cost/neighbours.h \
	passes/cost/occupancy.c passes/cost/occupancy.h \
	passes/cost/scenario.c passes/cost/scenario.h \
	passes/cost/script.c passes/cost/script.h \
	passes/cost/sketch.c passes/cost/sketch.h \
	passes/cost/timing.c passes/cost/timing.h \
	passes/fold_addresses.c \
	passes/framework/advice.c passes/framework/advice.h \
	passes/framework/ahead.c passes/framework/ahead.h \
	passes/framework/assume.c passes/framework/assume.h \
	passes/framework/bench.c passes/framework/bench.h \
	passes/framework/choose.c passes/framework/choose.h \
	passes/framework/estimates.c passes/framework/estimates.h \
	passes/framework/guess.c passes/framework/guess.h \
	passes/framework/matrix.c passes/framework/matrix.h \
	passes/framework/optimise.c passes/framework/optimise.h \
	passes/framework/outcome.c passes/framework/outcome.h \
	passes/framework/pairing.c passes/framework/pairing.h \
	passes/framework/pass.c passes/framework/pass.h \
	passes/framework/plan.c passes/framework/plan.h passes/framework/plan_text.c \
	passes/framework/remark.h \
	passes/framework/runner.c passes/framework/runner.h \
	passes/framework/stages.c passes/framework/stages.h \
	passes/framework/walk.c passes/framework/walk.h \
	passes/hoist_invariants.c \
	passes/hoist_loads.c \
	passes/if_convert.c \
	passes/merge_accesses.c \
	passes/merge_arms.c \
	passes/merge_blocks.c \
	passes/merge_bypasses.c \
	passes/merge_slow_paths.c \
	passes/passes.def \
	passes/prefetch.c \
	passes/prefetch_trips.c \
	passes/prepare_divisions.c \
	passes/promote.c \
	passes/registers.c \
	passes/replay_hits.c \
	passes/selp_to_guard.c \
	passes/skip_calls.c \
	passes/skip_rare.c \
	passes/specialize.c \
	passes/specialize_launch.c \
	passes/strip_mma.c \
	passes/table.c \
	passes/unroll.c \
	passes/unswitch.c \
	passes/cache_hints.c \
	passes/prefetch_l2.c
