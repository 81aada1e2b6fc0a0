set(completions "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(FILES completion.bash DESTINATION "${completions}" RENAME clmux)
install(FILES completion.bash DESTINATION "${completions}" RENAME clmuxd)

# These come from the programs' own tables, so the programs have to run here.
if(NOT CMAKE_CROSSCOMPILING)
  function(clmux_render name destination)
    add_custom_command(OUTPUT ${name}
      COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/render" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" ${name} > ${name}
      DEPENDS render ${ARGN} VERBATIM)
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}" DESTINATION "${destination}")
  endfunction()
  clmux_render(clmux.1 "${CMAKE_INSTALL_MANDIR}/man1" clmux_cli man/clmux.1.in)
  clmux_render(clmuxd.8 "${CMAKE_INSTALL_MANDIR}/man8" clmuxd man/clmuxd.8.in)
  clmux_render(clmuxd.conf "${CMAKE_INSTALL_DATADIR}/clmux" clmuxd)
  add_custom_target(manuals ALL DEPENDS clmux.1 clmuxd.8 clmuxd.conf)
endif()

if(CLMUX_SYSTEMD AND SYSTEMD_FOUND)
  set(CLMUX_SYSTEM_UNIT_DIR lib/systemd/system CACHE STRING "Where the system units go")
  # A unit names the daemon's full path, and the prefix may be chosen at install time.
  function(clmux_install_units scope destination)
    set(service "${CMAKE_CURRENT_BINARY_DIR}/${scope}/clmux.service")
    install(CODE "
      get_filename_component(bindir \"${CMAKE_INSTALL_BINDIR}\" ABSOLUTE
                             BASE_DIR \"\${CMAKE_INSTALL_PREFIX}\")
      get_filename_component(bindir \"\${bindir}\" ABSOLUTE)
      configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/systemd/${scope}/clmux.service.in\"
                     \"${service}\" @ONLY)")
    install(FILES "${service}" systemd/${scope}/clmux.socket DESTINATION "${destination}")
    # Left behind by sudo, it would stand in the way of the next install.
    install(CODE "file(REMOVE \"${service}\")")
    file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${scope}")
  endfunction()
  clmux_install_units(system "${CLMUX_SYSTEM_UNIT_DIR}")
  clmux_install_units(user lib/systemd/user)
  install(PROGRAMS systemd/user/clmux-generator DESTINATION lib/systemd/user-generators)
  install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME clmux.conf)
endif()
