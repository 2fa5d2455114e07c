librewriter_la_SOURCES += \
	ir/analysis/affine.c ir/analysis/affine.h \
	ir/analysis/alias.c ir/analysis/alias.h \
	ir/analysis/analyses.c ir/analysis/analyses.h \
	ir/analysis/cells.c ir/analysis/cells.h \
	ir/analysis/cfg.c ir/analysis/cfg.h \
	ir/analysis/computations.c ir/analysis/computations.h \
	ir/analysis/condition.c ir/analysis/condition.h \
	ir/analysis/cycles.c ir/analysis/cycles.h \
	ir/analysis/dominators.c ir/analysis/dominators.h \
	ir/analysis/float_inputs.c ir/analysis/float_inputs.h \
	ir/analysis/floats.c ir/analysis/floats.h \
	ir/analysis/foldable.c ir/analysis/foldable.h \
	ir/analysis/grid.c ir/analysis/grid.h \
	ir/analysis/integers.h \
	ir/analysis/invariance.c ir/analysis/invariance.h \
	ir/analysis/liveness.c ir/analysis/liveness.h \
	ir/analysis/low_words.c ir/analysis/low_words.h \
	ir/analysis/patterns.c ir/analysis/patterns.h \
	ir/analysis/premises.c ir/analysis/premises.h \
	ir/analysis/quantities.c ir/analysis/quantities.h \
	ir/analysis/ranges.c ir/analysis/ranges.h \
	ir/analysis/roles.c ir/analysis/roles.h \
	ir/analysis/spread.c ir/analysis/spread.h \
	ir/analysis/traits.c ir/analysis/traits.h \
	ir/analysis/trips.c ir/analysis/trips.h \
	ir/analysis/uniformity.c ir/analysis/uniformity.h \
	ir/analysis/values.c ir/analysis/values.h \
	ir/analysis/version_ranges.c ir/analysis/version_ranges.h \
	ir/analysis/waits.c ir/analysis/waits.h \
	ir/arena.c ir/arena.h \
	ir/build.c ir/build.h \
	ir/facts.h \
	ir/features.c ir/features.def ir/features.h \
	ir/function.c \
	ir/fusion/border.c ir/fusion/border.h \
	ir/fusion/fence.c ir/fusion/fence.h \
	ir/fusion/latitude.c ir/fusion/latitude.h \
	ir/fusion/pins.c ir/fusion/pins.h \
	ir/fusion/veil.c ir/fusion/veil.h \
	ir/fusion/webs.c ir/fusion/webs.h \
	ir/instr.c \
	ir/ir.h \
	ir/launch_facts.c ir/launch_facts.h \
	ir/mnemonic.c ir/mnemonic.h \
	ir/module.c \
	ir/opcodes.def \
	ir/print.c ir/print.h \
	ir/source.c ir/source.h \
	ir/special.c ir/special.h \
	ir/transform/apart.c ir/transform/apart.h \
	ir/transform/cleanup.c ir/transform/cleanup.h \
	ir/transform/cloner.c ir/transform/cloner.h \
	ir/transform/conjunction.c ir/transform/conjunction.h \
	ir/transform/division.c ir/transform/division.h \
	ir/transform/fast_paths.c ir/transform/fast_paths.h \
	ir/transform/guard.c ir/transform/guard.h \
	ir/transform/lift.c ir/transform/lift.h \
	ir/transform/narrow.c ir/transform/narrow.h \
	ir/transform/pragmas.c ir/transform/pragmas.h \
	ir/transform/reason.c ir/transform/reason.h \
	ir/transform/reasons.def \
	ir/transform/reciprocal.c ir/transform/reciprocal.h \
	ir/transform/region.c ir/transform/region.h \
	ir/transform/roll.c ir/transform/roll.h \
	ir/transform/rules.c ir/transform/rules.def ir/transform/rules.h \
	ir/transform/series.c ir/transform/series.h \
	ir/transform/settle.c ir/transform/settle.h \
	ir/transform/simplify.c ir/transform/simplify.h \
	ir/transform/slice.c ir/transform/slice.h \
	ir/transform/strands.c ir/transform/strands.h \
	ir/transform/substitute.c ir/transform/substitute.h \
	ir/transform/warp.c ir/transform/warp.h \
	ir/verify.c ir/verify.h
