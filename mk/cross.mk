# `make check-cross` compiles the product for other architectures, against this one's libraries' headers.
CROSS_TARGETS := aarch64-linux-gnu powerpc64le-linux-gnu

.PHONY: check-cross
check-cross:
	@for target in $(CROSS_TARGETS); do \
		$(MAKE) -s $(JOBS) BUILD=$(BUILD)/$$target CC="clang --target=$$target" CFLAGS=-Werror \
			CPPFLAGS="-isystem /usr/$$target/include -idirafter /usr/include/$$($(CC) -dumpmachine)" \
			$(patsubst %.c,$(BUILD)/$$target/obj/%.o,$(PRODUCT_SOURCES)) || exit; \
		echo "ok - compiles for $$target"; \
	done
