# Tests. `make check` runs the layers that need no emulator, and `make check-slow` the rest.
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
JOBS := -j$(shell nproc)
SANITIZED := $(BUILD)/sanitized
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
sanitized = $(MAKE) -s $(JOBS) BUILD=$(SANITIZED) CFLAGS='$(SANITIZE)' $(1)

UNIT_TESTS := $(patsubst qa/unit/%.c,unit/%,$(wildcard qa/unit/test_*.c))
UNIT_SUPPORT := $(filter-out qa/unit/test_%,$(wildcard qa/unit/*.c))
TOOLS += $(patsubst qa/%.c,$(BUILD)/%,$(wildcard qa/tools/*.c))

$(BUILD)/unit/%: $(call objects,qa/unit/%.c $(UNIT_SUPPORT)) $(CORE)
	@mkdir -p $(@D)
	$(LINK) -lcmocka

# These run on a kernel of their own, which the linker puts in place of the real one's calls.
ON_FAKE_KERNEL := $(addprefix $(BUILD)/unit/test_,counters reconciler cgroups)
$(ON_FAKE_KERNEL): $(call objects,qa/unit/fake/kernel.c)
$(ON_FAKE_KERNEL): MORE_LIBS += -Wl,--wrap=open_counter,--wrap=read,--wrap=close,--wrap=clock_gettime

$(BUILD)/tools/%: $(call objects,qa/tools/%.c) $(CORE)
	@mkdir -p $(@D)
	$(LINK)

# The command's files are not in $(CORE).
calibration = $(call objects,$(patsubst %,src/cli/calibrate_%.c,$(1)))
$(BUILD)/unit/test_calibrate: $(call calibration,chase evidence trials)
$(BUILD)/unit/test_track: $(call objects,src/cli/top_track.c)
$(BUILD)/tools/loads: $(call calibration,buffer chase load loops)

.PHONY: check check-slow check-unit check-agent check-replays check-lab check-programs demo
check-programs:: all $(TOOLS)

check:
	@mk/need-packages build check
	@$(MAKE) -s check-unit check-agent

check-slow:
	@mk/need-packages build check
	@$(MAKE) -s check-cross check-fuzz check-replays check-lab check-arm64 check-packages

check-unit:
	@$(call sanitized,$(addprefix $(SANITIZED)/,$(UNIT_TESTS)))
	@for test in $(UNIT_TESTS); do G_SLICE=always-malloc $(SANITIZED)/$$test || exit; done

# ONLY=NAME picks one file of tests, in these layers and the next.
check-agent check-replays: check-%:
	@$(MAKE) -s $(JOBS) check-programs
	@$(call sanitized,all)
	@$(SUDO) bats --tap --print-output-on-failure qa/$*/$(or $(ONLY),*).bats

check-lab:
	@$(MAKE) -s $(JOBS) check-programs
	@$(call sanitized,all)
	@qa/lab/fetch-perf $(BUILD)/newer-perf || echo "Without a newer perf, some families are only seen to count."
	@qa/lab/run-scenarios $(ONLY)

demo:
	@mk/need-packages build
	@$(MAKE) -s $(JOBS) all $(BUILD)/tools/describe
	@$(SUDO) qa/demo
