# The agent and the command.
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wpointer-arith -Wno-missing-field-initializers

# Expanded late, so that `make check` can install these first.
LIBRARIES = glib-2.0 hwloc jansson ncursesw
FLAGS = -std=gnu11 -D_GNU_SOURCE -DHWPERF_VERSION='"$(VERSION)"' -Isrc $(WARNINGS) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES))) $(CPPFLAGS)
LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -ldl -lpcp_pmda -lpcp -lm \
	$(MORE_LIBS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter-out %.a,$^) $(filter %.a,$^) $(LIBS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# Everything but the programs' mains, the command and the library; each takes from it what it uses.
# mk/check-layers keeps its folders in order.
PRODUCT_SOURCES := $(wildcard src/*/*.c src/sources/*/*.c)
CORE_SOURCES := $(filter-out src/cli/% src/lib/% %/main.c,$(PRODUCT_SOURCES))
CORE := $(BUILD)/core.a

all: $(BUILD)/pmdahwperf $(BUILD)/hwperf

$(BUILD)/obj/%.o: %.c GNUmakefile mk/programs.mk
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(CORE): $(call objects,$(CORE_SOURCES))

$(BUILD)/%.a:
	@rm -f $@
	$(AR) rcsPT $@ $^

$(BUILD)/pmdahwperf: $(call objects,src/agent/main.c) $(CORE)
	$(LINK)

$(BUILD)/hwperf: $(call objects,$(wildcard src/cli/*.c)) $(CORE)
	$(LINK)

DESCRIBED := pmns help docs/metrics.md
RATIOS := $(basename $(notdir $(wildcard pcp/derived/*.ratios)))

.PHONY: describe
describe: $(BUILD)/tools/describe
	for file in $(DESCRIBED); do $< $$file >$$file || exit; done
	for name in $(RATIOS); do \
		mk/expand-ratios pcp/derived/$$name.ratios >pcp/derived/hwperf-$$name.conf || exit; \
	done
