# `make check-arm64` cross-builds hwperf, and runs it on the kernel's own Arm PMU driver in QEMU.
ARM64_PROGRAMS := tools/describe tools/loads tools/rates known/in_regions known/between_fetches

$(BUILD)/known/in_regions: $(call objects,qa/arm64/in_regions.c) qa/arm64/loops.S | $(BUILD)/libhwperf.so
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(WITH_LIBRARY)

$(BUILD)/known/between_fetches: $(call objects,qa/arm64/between_fetches.c) qa/arm64/loops.S
	@mkdir -p $(@D)
	$(LINK)

ARM64_PROGRAMS += known/region_cost
$(BUILD)/known/region_cost: MORE_LIBS += $(WITH_LIBRARY) -lpapi
$(BUILD)/known/region_cost: $(call objects,qa/arm64/region_cost.c) | $(BUILD)/libhwperf.so
	@mkdir -p $(@D)
	$(LINK)

.PHONY: check-arm64 arm64-programs
arm64-programs:
	@qa/arm64/cross-make $(JOBS) all $(addprefix build/arm64/,$(ARM64_PROGRAMS))

check-arm64:
	@mk/need-packages build arm64
	@$(MAKE) -s arm64-programs
	@LAB=qa/arm64 qa/lab/run-scenarios $(ONLY)
