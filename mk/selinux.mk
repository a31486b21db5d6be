# `make selinux` compiles the policy module. Only the RPM ships it, so `make` and `make install`
# leave it out.
SELINUX_MODULE := $(BUILD)/selinux/hwperf.pp
selinuxdir ?= /usr/share/selinux/packages/targeted

$(SELINUX_MODULE): selinux/hwperf.te
	@mkdir -p $(@D)
	checkmodule -M -m -o $(@:.pp=.mod) $<
	semodule_package -o $@ -m $(@:.pp=.mod)

.PHONY: selinux install-selinux
selinux: $(SELINUX_MODULE)

install-selinux: $(SELINUX_MODULE)
	install -D -m 644 -t $(DESTDIR)$(selinuxdir) $<
