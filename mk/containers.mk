# The podman that the lab runs the agent under. Unpacked, because installing the package would
# enable its services.
$(BUILD)/podman/podman:
	rm -rf $(@D)
	mkdir -p $(@D)/package
	cd $(@D)/package && apt-get -qq -o APT::Sandbox::User=root download podman && dpkg -x *.deb . && \
		cp usr/bin/podman ..
	rm -rf $(@D)/package

check-programs:: $(BUILD)/podman/podman
