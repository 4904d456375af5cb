include(GNUInstallDirs)
set(BAROSTAT_UNIT_DIR lib/systemd/system CACHE STRING "Where systemd units go")

install(TARGETS barostat)
# By these two names kubectl finds a plugin and its completion.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/plugin)
file(CREATE_LINK barostat ${PROJECT_BINARY_DIR}/plugin/kubectl-barostat SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/plugin/kubectl-barostat TYPE BIN)
install(PROGRAMS packaging/kubectl_complete-barostat TYPE BIN)

# Filled in while installing, because `cmake --install --prefix` comes after configuring.
install(CODE "
  set(bindir \"${CMAKE_INSTALL_BINDIR}\")
  get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
  cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY \"\${prefix}\")
  configure_file(\"${PROJECT_SOURCE_DIR}/systemd/barostat.service.in\"
    \"${PROJECT_BINARY_DIR}/barostat.service\" @ONLY)")
install(FILES ${PROJECT_BINARY_DIR}/barostat.service systemd/barostat.slice
  DESTINATION ${BAROSTAT_UNIT_DIR})

install(FILES packaging/man/barostat.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(FILES packaging/man/barostat.conf.5 DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
install(FILES packaging/completion.bash RENAME barostat
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

# The packages also put the config in /etc. From here, that would overwrite the operator's.
install(FILES conf/barostat.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/barostat)
install(FILES packaging/monitoring/alerts.yml packaging/monitoring/scrape.yml
  packaging/monitoring/dashboard.json DESTINATION ${CMAKE_INSTALL_DATADIR}/barostat/monitoring)
install(PROGRAMS packaging/before-removal DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/barostat)

if(BAROSTAT_PORTABLE)
  install(FILES ${BAROSTAT_PORTABLE}/third-party-notices.txt ${BAROSTAT_PORTABLE}/sbom.cdx.json
    DESTINATION ${CMAKE_INSTALL_DATADIR}/barostat)
endif()
