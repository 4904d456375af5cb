Name:           barostat
Version:        0.1.0
Release:        1%{?dist}
Summary:        Pressure guard for Kubernetes nodes
License:        Apache-2.0
Group:          System Environment/Daemons
Source0:        %{name}-%{version}.tar.gz

%bcond_without check

# On RHEL, several of these come from EPEL and CodeReady Builder.
BuildRequires:  boost-devel
BuildRequires:  cmake >= 3.20
BuildRequires:  fmt-devel
BuildRequires:  gcc-c++ >= 11
BuildRequires:  json-devel
BuildRequires:  libcurl-devel
BuildRequires:  libprometheus-cpp-devel
BuildRequires:  libyaml-devel
BuildRequires:  openssl-devel
BuildRequires:  systemd-devel
BuildRequires:  systemd-rpm-macros
BuildRequires:  tomlplusplus-devel
%if %{with check}
BuildRequires:  gtest-devel
%endif
Requires:       util-linux
Requires(preun): coreutils
%{?systemd_requires}

%description
barostat runs beside the kubelet and watches memory, disks, process IDs and
the CNI plugin. When one of them is in trouble it taints the node, so that
nothing new lands on it, and evicts the pod that caused the trouble.

It uses the kubelet's own credential, so a node needs no new secret.

%prep
%setup -q

%build
%cmake -DCMAKE_UNITY_BUILD=ON -DBAROSTAT_UNIT_DIR=%{_unitdir} \
       -DBUILD_TESTING=%{?with_check:ON}%{!?with_check:OFF}
%cmake_build --target barostat %{?with_check:unit_tests}

%install
%cmake_install
install -D -m 644 conf/barostat.conf %{buildroot}%{_sysconfdir}/barostat/barostat.conf
install -d %{buildroot}%{_sysconfdir}/barostat/conf.d

%check
%if %{with check}
%ctest --tests-regex '^unit$'
%endif

%post
%systemd_post barostat.service
# Installing is all that a node should need, as with the Debian package.
if [ "$1" -eq 1 ]; then
  systemctl --quiet enable barostat.service || :
  [ ! -d /run/systemd/system ] || systemctl start barostat.service || :
fi

%preun
%systemd_preun barostat.service
# Not on an upgrade: the next version adopts the taints.
if [ "$1" -eq 0 ]; then
  %{_libexecdir}/barostat/before-removal
fi

%postun
%systemd_postun_with_restart barostat.service
if [ "$1" -eq 0 ]; then
  rm -rf /run/barostat %{_sharedstatedir}/barostat
fi

%files
%license LICENSE
%{_bindir}/barostat
%{_libexecdir}/barostat/
%{_unitdir}/barostat.service
%{_unitdir}/barostat.slice
%dir %{_sysconfdir}/barostat
%dir %{_sysconfdir}/barostat/conf.d
%config(noreplace) %{_sysconfdir}/barostat/barostat.conf
%{_datadir}/barostat/
%{_datadir}/bash-completion/
%{_mandir}/man5/barostat.conf.5*
%{_mandir}/man8/barostat.8*

%changelog
* Fri Dec 25 2026 The barostat developers <barostat@example.org> - 0.1.0-1
- First release.
