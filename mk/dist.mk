# `make dist`, `make deb` and `make rpm` package the last commit, into $(DIST).
DIST := $(abspath $(BUILD))/dist
RELEASE := hwperf-$(VERSION)

.PHONY: dist deb rpm check-packages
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

# Too slow for `make check`. Debian's rpm does not know what dpkg has installed, hence --nodeps.
check-packages:
	@mk/need-packages build check deb packages
	@$(MAKE) -s $(JOBS) check-programs
	@$(MAKE) -s deb rpm RPMFLAGS=--nodeps
	@qa/packages/run $(DIST) $(VERSION)
