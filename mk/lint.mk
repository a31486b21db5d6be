# `make lint` checks all code, tests too. `make format` lays the C out.
C_FILES = $(shell find src qa examples -name '*.[ch]' 2>/dev/null)
# The kernel module needs the kernel's headers; the lab builds it with warnings as errors. So
# does mk/cgroups.mk the BPF program.
COMPILED = $(filter-out qa/lab/module/% src/accountant/bpf/%,$(filter %.c,$(C_FILES)))
SCRIPTS = $(shell grep -rlIE --exclude-dir=.git --exclude-dir=build --exclude='*.md' \
	'^\#!.*[/ ](ba)?(sh|ts)$$|^\# shellcheck shell=' .)

.PHONY: lint lint-now format
lint:
	@mk/need-packages build lint
	@$(MAKE) -s $(JOBS) lint-now

lint-now:: $(patsubst %.c,$(BUILD)/linted/%,$(COMPILED))
	mk/check-layers src
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck -x $(SCRIPTS)
	! groff -man -ww -z $(wildcard man/*.[0-9]) 2>&1 | grep .

$(BUILD)/linted/%: %.c .clang-tidy mk/programs.mk
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -Werror -MMD -MP -MT $@ -MF $@.d -c -o /dev/null $<
	clang-tidy --quiet $< -- $(FLAGS) 2>/dev/null
	@touch $@

format:
	clang-format -i $(C_FILES)

-include $(shell find $(BUILD)/linted -name '*.d' 2>/dev/null)
