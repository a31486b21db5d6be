# The files in pcp/, which PCP's tools and Grafana load.
SHARED_DIR = $(datadir)/hwperf
DERIVED_FILES := $(filter-out %-atop.conf,$(wildcard pcp/derived/*.conf))
VIEW_FILES := $(wildcard pcp/pmrep/*.conf)
PCP_FOLDERS = $(foreach tool,pmlogconf pmieconf,$(PCP_SYSCONF_DIR)/$(tool)/hwperf $(PCP_VAR_DIR)/config/$(tool)/hwperf)

# $(call install_linked,FOLDER,FILES): as PCP does, the files go under /etc, and its tools find
# them through links under /var.
define install_linked
	install -D -m 644 -t $(DESTDIR)$(PCP_SYSCONF_DIR)/$(1) $(2)
	install -d $(DESTDIR)$(PCP_VAR_DIR)/config/$(1)
	ln -sf -t $(DESTDIR)$(PCP_VAR_DIR)/config/$(1) $(addprefix $(PCP_SYSCONF_DIR)/$(1)/,$(notdir $(2)))
endef

.PHONY: install-pcp-files
install-pcp-files:
	$(call install_linked,derived,$(DERIVED_FILES))
	$(call install_linked,pmlogconf/hwperf,$(wildcard pcp/pmlogconf/*))
	$(call install_linked,pmieconf/hwperf,$(wildcard pcp/pmieconf/*))
	install -D -m 644 -t $(DESTDIR)$(PCP_SYSCONF_DIR)/pmrep $(VIEW_FILES)
	install -D -m 644 -t $(DESTDIR)$(PCP_SYSCONF_DIR)/htop/meters pcp/htop/hwperf

install:: install-pcp-files
	install -D -m 644 -t $(DESTDIR)$(SHARED_DIR) pcp/derived/hwperf-atop.conf
	install -D -m 644 -t $(DESTDIR)$(SHARED_DIR)/grafana $(wildcard pcp/grafana/*.json)

uninstall::
	rm -rf $(addprefix $(DESTDIR),$(SHARED_DIR) $(PCP_FOLDERS))
	rm -f $(addprefix $(DESTDIR)$(PCP_SYSCONF_DIR)/,$(patsubst pcp/%,%,$(DERIVED_FILES) $(VIEW_FILES)) htop/meters/hwperf) \
		$(addprefix $(DESTDIR)$(PCP_VAR_DIR)/config/derived/,$(notdir $(DERIVED_FILES)) hwperf-atop.conf)
