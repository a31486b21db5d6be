# The fake VMware host of the tests, and Debian's GuestLib to run above it.
FAKE_HOST_SOURCES := $(wildcard qa/vmware/*.c)

$(BUILD)/vmware/fake_host.so: $(FAKE_HOST_SOURCES) $(wildcard qa/vmware/*.h)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -shared -fPIC -o $@ $(FAKE_HOST_SOURCES) \
		$(shell $(PKG_CONFIG) --libs glib-2.0)

# Unpacked, because installing the package would start its services.
$(BUILD)/vmware/libguestlib.so.0:
	rm -rf $(@D)/package
	mkdir -p $(@D)/package
	cd $(@D)/package && apt-get -qq -o APT::Sandbox::User=root download open-vm-tools && \
		dpkg -x *.deb . && \
		cp -L usr/bin/vmware-toolbox-cmd usr/lib/*/libvmtools.so.0 usr/lib/*/libguestlib.so.0 ..
	rm -rf $(@D)/package

check-programs:: $(BUILD)/vmware/fake_host.so $(BUILD)/vmware/libguestlib.so.0
