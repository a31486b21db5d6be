# Counters for each cgroup: the BPF program, and the accountant that carries and loads it.
LIBRARIES += libbpf
BPF_CC ?= clang

# The kernel's headers need some architecture's asm/types.h, and the program only its byte order.
BPF_FLAGS = -Isrc $(shell $(PKG_CONFIG) --cflags libbpf) -ffile-prefix-map=$(CURDIR)=. \
	$(foreach compiler,$(firstword $(CC)) cc,-idirafter /usr/include/$(shell $(compiler) -dumpmachine)) \
	-target bpf$(if $(shell $(CC) -dM -E - </dev/null | grep '__BYTE_ORDER__ __ORDER_BIG'),eb,el) \
	-mcpu=v2 -O2 -g -Wall -Wextra -Wno-unused-parameter

$(BUILD)/obj/bpf/charge.o: src/accountant/bpf/charge.c mk/cgroups.mk
	@mkdir -p $(@D)
	$(BPF_CC) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/bpf/object.o: src/accountant/bpf/object.S $(BUILD)/obj/bpf/charge.o
	$(CC) $(CFLAGS) -DBPF_OBJECT='"$(@D)/charge.o"' -c -o $@ $<

# The agent starts it from the folder that the agent itself is in.
ACCOUNTANT := $(BUILD)/hwperf-cgroups
AGENT_PROGRAMS += $(ACCOUNTANT)
all: $(ACCOUNTANT)

$(ACCOUNTANT): $(call objects,src/accountant/main.c) $(BUILD)/obj/bpf/object.o $(CORE)
	$(LINK)

lint-now::
	$(BPF_CC) $(BPF_FLAGS) -Werror -fsyntax-only src/accountant/bpf/charge.c
