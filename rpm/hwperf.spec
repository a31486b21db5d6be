Name:           hwperf
Version:        0.2.0
Release:        1%{?dist}
Summary:        Hardware performance counters for Performance Co-Pilot
License:        MIT
Source0:        hwperf-%{version}.tar.gz

BuildRequires:  gcc make binutils-devel libpfm-devel pcp-libs-devel
BuildRequires:  pkgconfig(glib-2.0) >= 2.68
BuildRequires:  pkgconfig(hwloc) pkgconfig(jansson) pkgconfig(ncursesw) pkgconfig(zlib)
BuildRequires:  pkgconfig(libdw) pkgconfig(libelf)
BuildRequires:  clang pkgconfig(libbpf) >= 1.0
BuildRequires:  python3-rpm-macros python3
BuildRequires:  checkpolicy /usr/bin/semodule_package

# PCP decides where its agents live.
%global agent_dir %(. /etc/pcp.conf 2>/dev/null; echo ${PCP_PMDASADM_DIR:-/usr/libexec/pcp/pmdas})/hwperf
%global python_dir %{?python3_sitelib}%{!?python3_sitelib:%{_prefix}/lib/python3/site-packages}
%global pcp_etc /etc/pcp
%global pcp_var /var/lib/pcp
%global selinux_dir %{_datadir}/selinux/packages/targeted

%description
A Performance Co-Pilot agent, a command and a library for hardware counters.

%package -n pcp-pmda-hwperf
Summary:        Performance Co-Pilot agent for hardware performance counters
Requires:       libpfm%{?_isa}
Recommends:     perf
Requires:       pcp >= 6
Requires(post): pcp
Requires(preun): pcp
Requires:       (pcp-pmda-hwperf-selinux = %{version}-%{release} if pcp-selinux)

%description -n pcp-pmda-hwperf
With no configuration, hwperf serves each CPU's hardware counters, each NUMA
node's DRAM traffic and VMware guest statistics. On request it also samples
hot code, and serves the code regions of applications.

%package -n pcp-pmda-hwperf-selinux
Summary:        SELinux policy for the hwperf agent
BuildArch:      noarch
Requires:       pcp-selinux
Requires(post): pcp-selinux policycoreutils selinux-policy-targeted
Requires(postun): pcp-selinux policycoreutils

%description -n pcp-pmda-hwperf-selinux
What the hwperf agent needs beyond PCP's own SELinux policy.

%package -n libhwperf
Summary:        Hardware performance counters for an application's code regions
Requires:       libpfm%{?_isa}
Recommends:     perf

%description -n libhwperf
libhwperf counts hardware events inside the regions that an application marks,
samples the application, and calls it back when a counter overflows.

%package -n libhwperf-devel
Summary:        Development files for libhwperf
Requires:       libhwperf%{?_isa} = %{version}-%{release}

%description -n libhwperf-devel
The header, the Fortran module, the pkg-config file and examples for libhwperf.

%package -n python3-hwperf
Summary:        Python package for libhwperf
BuildArch:      noarch
Requires:       python3 libhwperf = %{version}-%{release}

%description -n python3-hwperf
Marks code regions in Python, with a context manager or a decorator.

%prep
%setup -q

%build
%set_build_flags
%make_build all selinux

%install
%make_install prefix=%{_prefix} libdir=%{_libdir} mandir=%{_mandir} pythondir=%{python_dir}
make install-selinux DESTDIR=%{buildroot} selinuxdir=%{selinux_dir}

%post -n pcp-pmda-hwperf
%{agent_dir}/package-hook configure || :

%preun -n pcp-pmda-hwperf
[ "$1" != 0 ] || %{agent_dir}/package-hook remove || :

# Not selinux-policy's macros, which exist only where that is installed. The module labels no file,
# so nothing needs relabelling. 200 is the priority of packaged modules.
%post -n pcp-pmda-hwperf-selinux
semodule -s targeted -X 200 -i %{selinux_dir}/hwperf.pp || :

%postun -n pcp-pmda-hwperf-selinux
[ "$1" != 0 ] || semodule -s targeted -X 200 -r hwperf || :

%files -n pcp-pmda-hwperf
%license LICENSE
%doc README.md CHANGELOG.md docs
%{_bindir}/hwperf
%{agent_dir}
/usr/lib/udev/rules.d/60-hwperf.rules
%{_datadir}/hwperf
%{_datadir}/bash-completion/completions/hwperf
%{_mandir}/man[15]/*
%dir %{pcp_etc}/hwperf
%dir %{pcp_etc}/pm*conf/hwperf
%config(noreplace) %{pcp_etc}/*/hwperf*.conf
%config(noreplace) %{pcp_etc}/pm*conf/hwperf/*
%config(noreplace) %{pcp_etc}/htop/meters/hwperf
%{pcp_var}/config/derived/hwperf*.conf
%{pcp_var}/config/pm*conf/hwperf
%{pcp_var}/pmdas/hwperf

%files -n pcp-pmda-hwperf-selinux
%license LICENSE
%{selinux_dir}/hwperf.pp

%files -n libhwperf
%license LICENSE
%{_libdir}/libhwperf.so.1*

%files -n libhwperf-devel
%doc examples
%{_includedir}/hwperf.h
%{_includedir}/hwperf.f90
%{_libdir}/libhwperf.so
%{_libdir}/pkgconfig/hwperf.pc
%{_mandir}/man3/*

%files -n python3-hwperf
%license LICENSE
%{python_dir}/hwperf
