# `make check-fuzz` runs each libFuzzer target in qa/fuzz, or ONLY=NAME, until the first of these.
FUZZ_RUNS ?= 20000
FUZZ_SECONDS ?= 10
FUZZING := $(BUILD)/fuzzing
FUZZERS = $(patsubst qa/fuzz/%.c,%,$(wildcard qa/fuzz/$(or $(ONLY),*).c))

$(BUILD)/fuzz/%: $(call objects,qa/fuzz/%.c qa/unit/machine.c) $(CORE)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer

.PHONY: check-fuzz
check-fuzz:
	@$(MAKE) -s $(JOBS) BUILD=$(FUZZING) CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
		$(addprefix $(FUZZING)/fuzz/,$(FUZZERS))
	@for name in $(FUZZERS); do \
		rm -rf $(FUZZING)/corpus/$$name && mkdir -p $(FUZZING)/corpus/$$name; \
		$(FUZZING)/fuzz/$$name -seed=1 -runs=$(FUZZ_RUNS) -max_total_time=$(FUZZ_SECONDS) \
			-artifact_prefix=$(FUZZING)/ \
			$(FUZZING)/corpus/$$name $$(ls -d qa/fuzz/seeds/$$name 2>/dev/null) \
			>$(FUZZING)/$$name.log 2>&1 || { tail -n 60 $(FUZZING)/$$name.log; exit 1; }; \
		echo "ok - fuzzing $$name"; \
	done
