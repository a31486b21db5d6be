# `make bench` runs every script in qa/bench, or with ONLY=NAME just that one.
BENCH_TOOLS += $(patsubst qa/%.c,$(BUILD)/%,$(wildcard qa/bench/*.c))

$(BUILD)/bench/%: $(call objects,qa/bench/%.c) $(CORE)
	@mkdir -p $(@D)
	$(LINK)

.PHONY: bench bench-programs
bench-programs:: check-programs $(BENCH_TOOLS)

bench:
	@mk/need-packages build check bench
	@$(MAKE) -s $(JOBS) bench-programs
	@for script in qa/bench/$(or $(ONLY),*).sh; do $(SUDO) $$script || exit; done
