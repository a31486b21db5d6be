# Symbols and sampling.
LIBRARIES += libdw libelf zlib
MORE_LIBS += -liberty
# Debian keeps demangle.h in a folder of its own.
override CPPFLAGS += -idirafter /usr/include/libiberty

# The agent starts it from the folder that the agent itself is in.
SAMPLER := $(BUILD)/hwperf-sampler
AGENT_PROGRAMS += $(SAMPLER)
all: $(SAMPLER)

$(SAMPLER): $(call objects,src/profiler/main.c) $(CORE)
	$(LINK)

# The tests' workload. Unoptimized, it keeps its functions and their frame pointers.
HOT := $(addprefix $(BUILD)/sampling/,hot hot-fixed hot-static)
$(BUILD)/sampling/hot: HOT_FLAGS := -fPIE -pie -Wl,--build-id
$(BUILD)/sampling/hot-fixed: HOT_FLAGS := -no-pie
$(BUILD)/sampling/hot-static: HOT_FLAGS := -static

$(HOT): qa/sampling/hot.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -O0 -fno-stack-protector $(HOT_FLAGS) -o $@ $<

check-programs:: $(HOT)
