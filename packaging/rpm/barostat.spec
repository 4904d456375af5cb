# With portable_files defined, nothing is compiled: packaging/rpm/build names a folder with the
# portable program, and lists its libraries in "bundled".
Name:           barostat
Version:        0.3.0
Release:        1%{?dist}
Summary:        Pressure guard for Kubernetes nodes
%if %{defined portable_files}
License:        Apache-2.0 AND BSL-1.0 AND MIT AND GPL-3.0-or-later WITH GCC-exception-3.1
Provides:       %{bundled}
%else
License:        Apache-2.0 AND BSL-1.0 AND MIT
%endif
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
Requires(pre):  sed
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
%if %{undefined portable_files}
%cmake -DCMAKE_UNITY_BUILD=ON -DBAROSTAT_UNIT_DIR=%{_unitdir} \
       -DBUILD_TESTING=%{?with_check:ON}%{!?with_check:OFF}
%cmake_build --target barostat %{?with_check:unit_tests}
%endif

%install
%if %{defined portable_files}
mkdir -p %{buildroot}%{_unitdir}
cp -a %{portable_files}/usr %{buildroot}/
cp -a %{portable_files}/lib/systemd/system/. %{buildroot}%{_unitdir}/
rm -r %{buildroot}%{_datadir}/doc %{buildroot}%{_datadir}/lintian
%else
%cmake_install
%endif
install -D -m 644 %{buildroot}%{_datadir}/barostat/barostat.conf \
        %{buildroot}%{_sysconfdir}/barostat/barostat.conf
install -d %{buildroot}%{_sysconfdir}/barostat/conf.d

%check
%if %{with check} && %{undefined portable_files}
%ctest --tests-regex '^unit$'
%endif

%pre
prefix=$(sed -n 's|^ExecStart=\(.*\)/bin/barostat run$|\1|p' /etc/systemd/system/barostat.service 2>/dev/null) || true
if [ "$prefix" ] && [ -e "$prefix/libexec/barostat/uninstall" ]; then
  echo "barostat is installed from a tarball, whose unit would hide this one. First run $prefix/libexec/barostat/uninstall" >&2
  exit 1
fi

%post
%systemd_post barostat.service

%preun
%systemd_preun barostat.service
# Not on an upgrade: the next version adopts the taints.
# Through systemd where it runs, because since 4.20 rpm may give a scriptlet no network.
if [ "$1" -eq 0 ]; then
  systemd-run --quiet --collect --wait --pipe %{_libexecdir}/barostat/before-removal ||
    %{_libexecdir}/barostat/before-removal
fi

%postun
%systemd_postun_with_restart barostat.service
# The state folder stays, with the incidents.
if [ "$1" -eq 0 ]; then
  # A barostat in a pod may hold the folder, as its lock.
  flock -n /run/barostat rm -rf /run/barostat || :
fi

%files
%license LICENSE
%doc CHANGELOG.md
%{_bindir}/barostat
%{_bindir}/kubectl-barostat
%{_bindir}/kubectl_complete-barostat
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
* Thu Dec 31 2026 The barostat developers <barostat@example.org> - 0.3.0-1
- See CHANGELOG.md.

* Sun Dec 27 2026 The barostat developers <barostat@example.org> - 0.2.0-1
- The victim is the workload that has grown beyond its usual use.
- The last resort can end a critical pod's container or a host service's process.
- Raised thresholds are on trial, and a broken config falls back on the last good settings.
- One package for every distribution with glibc 2.34. The host's preset decides whether it is enabled.

* Fri Dec 25 2026 The barostat developers <barostat@example.org> - 0.1.0-1
- First release.
