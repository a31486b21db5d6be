# `make` builds into build/ and installs nothing. Each part of the project has its own file in mk/.
VERSION := 0.2.0
BUILD ?= build
PKG_CONFIG ?= pkg-config

all:
.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

include mk/programs.mk
include $(filter-out mk/programs.mk,$(sort $(wildcard mk/*.mk)))

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
