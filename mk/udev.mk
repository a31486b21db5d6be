# The rule that loads AMD's uncore driver at boot, and the udev that the lab tries it with.
udevrulesdir ?= /usr/lib/udev/rules.d
UDEV_RULE := share/60-hwperf.rules

install::
	install -D -m 644 -t $(DESTDIR)$(udevrulesdir) $(UDEV_RULE)

uninstall::
	rm -f $(DESTDIR)$(udevrulesdir)/$(notdir $(UDEV_RULE))

# Unpacked, because installing the package would start its services.
$(BUILD)/udev/udevadm:
	rm -rf $(@D)
	mkdir -p $(@D)/package
	cd $(@D)/package && apt-get -qq -o APT::Sandbox::User=root download udev && dpkg -x *.deb . && \
		find . -type f -path '*bin/udevadm' -exec cp {} .. \;
	ln -s udevadm $(@D)/systemd-udevd
	rm -rf $(@D)/package

check-programs:: $(BUILD)/udev/udevadm
