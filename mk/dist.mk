# `make dist`, `make deb` and `make rpm` package the last commit, into $(DIST).
DIST := $(abspath $(BUILD))/dist
RELEASE := hwperf-$(VERSION)

.PHONY: dist deb rpm check-packages check-upgrade
dist:
	@git diff --quiet HEAD || echo "Uncommitted changes are left out." >&2
	mkdir -p $(DIST)
	git archive --prefix=$(RELEASE)/ -o $(DIST)/$(RELEASE).tar.gz HEAD

deb: dist
	@mk/need-packages build deb
	rm -rf $(DIST)/$(RELEASE) $(DIST)/*.deb
	tar -C $(DIST) -xf $(DIST)/$(RELEASE).tar.gz
	cd $(DIST)/$(RELEASE) && MAKEFLAGS= dpkg-buildpackage --no-sign
	rm -rf $(DIST)/$(RELEASE)

rpm: dist
	MAKEFLAGS= rpmbuild -tb $(RPMFLAGS) --define '_topdir $(DIST)/rpm' $(DIST)/$(RELEASE).tar.gz

# Debian's rpm does not know what dpkg has installed, hence --nodeps.
check-packages:
	@mk/need-packages build check deb packages
	@$(MAKE) -s $(JOBS) check-programs
	@$(MAKE) -s deb rpm RPMFLAGS=--nodeps
	@qa/packages/run $(DIST) $(VERSION)

# Before a release. It needs the history, to build the packages of 0.1.0.
FIRST_RELEASE := bb753c8
check-upgrade:
	@mk/need-packages build check deb
	@$(MAKE) -s $(JOBS) check-programs
	@$(MAKE) -s deb
	rm -rf $(BUILD)/first-release
	git clone -q --no-checkout . $(BUILD)/first-release
	cd $(BUILD)/first-release && git checkout -q $(FIRST_RELEASE) && MAKEFLAGS= $(MAKE) -s deb
	qa/lab/run-guest --platform skx --cores 1 --timeout 1800 qa/packages/upgrade \
		$(abspath $(BUILD))/first-release/build/dist $(DIST) 2>&1 | awk '{ print } /^ok/ { ok++ } /^not ok/ { bad++ } END { exit bad || ok < 8 }'
