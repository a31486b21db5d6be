# `make check-cross` compiles the product for other architectures, against this one's libraries' headers.
CROSS_TARGETS := aarch64-linux-gnu powerpc64le-linux-gnu
CROSS_SOURCES = $(wildcard src/*/*.c)

.PHONY: check-cross
check-cross:
	@for target in $(CROSS_TARGETS); do \
		$(MAKE) -s $(JOBS) BUILD=$(BUILD)/$$target CC="clang --target=$$target" CFLAGS=-Werror \
			CPPFLAGS="-isystem /usr/$$target/include -idirafter /usr/include/$$($(CC) -dumpmachine)" \
			$(patsubst %.c,$(BUILD)/$$target/obj/%.o,$(CROSS_SOURCES)) || exit; \
		echo "ok - compiles for $$target"; \
	done
