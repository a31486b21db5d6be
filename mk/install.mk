# `make install` copies files; ./Install also adds the agent to pmcd.
prefix ?= /usr/local
bindir ?= $(prefix)/bin
datadir ?= $(prefix)/share
mandir ?= $(datadir)/man

# PCP decides where its agents live.
-include $(PCP_DIR)/etc/pcp.conf
AGENT_DIR = $(PCP_PMDASADM_DIR)/hwperf
AGENT_LINKS = $(PCP_PMDAS_DIR)/hwperf
CONFIG = $(PCP_SYSCONF_DIR)/hwperf/hwperf.conf
AGENT_PROGRAMS += $(BUILD)/pmdahwperf Install Remove share/package-hook
AGENT_FILES := pmns help share/root share/pmdaproc-env src/agent/domain.h
COMPLETION = $(datadir)/bash-completion/completions/hwperf
MANUALS := $(wildcard man/*.[0-9])
manual_path = $(mandir)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))

.PHONY: install uninstall
install:: all
	install -D -t $(DESTDIR)$(bindir) $(BUILD)/hwperf
	install -D -t $(DESTDIR)$(AGENT_DIR) $(AGENT_PROGRAMS)
	install -m 644 -t $(DESTDIR)$(AGENT_DIR) $(AGENT_FILES)
	install -d $(DESTDIR)$(AGENT_LINKS)
	[ $(DESTDIR)$(AGENT_LINKS) -ef $(DESTDIR)$(AGENT_DIR) ] || ln -sfr -t $(DESTDIR)$(AGENT_LINKS) \
		$(addprefix $(DESTDIR)$(AGENT_DIR)/,$(notdir $(AGENT_PROGRAMS) $(AGENT_FILES)))
	[ -e $(DESTDIR)$(CONFIG) ] || install -D -m 644 share/hwperf.conf $(DESTDIR)$(CONFIG)
	install -D -m 644 share/hwperf.bash $(DESTDIR)$(COMPLETION)
	$(foreach page,$(MANUALS),install -D -m 644 $(page) $(DESTDIR)$(call manual_path,$(page)) &&) :

# The configuration and the saved identifiers stay.
uninstall::
	rm -f $(DESTDIR)$(bindir)/hwperf $(DESTDIR)$(COMPLETION)
	rm -f $(foreach page,$(MANUALS),$(DESTDIR)$(call manual_path,$(page)))
	rm -rf $(DESTDIR)$(AGENT_LINKS) $(DESTDIR)$(AGENT_DIR)
