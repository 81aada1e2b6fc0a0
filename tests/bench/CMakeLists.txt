add_executable(clmux-bench
  bench.c
  compare.c
  crew.c
  daemon.c
  job.c
  main.c
  measure_allocation.c
  measure_dispatch.c
  measure_driver.c
  measure_memory.c
  measure_processes.c
  measure_scaling.c
  measure_sharing.c
  measure_transfers.c
  measure_upgrade.c
  measures.c
  peer.c
  peer_main.c
  process.c
  report.c
  session_clmux.c
  session_direct.c
  session_socket.c
  transfer.c
  upgrade.c
)
target_link_libraries(clmux-bench PRIVATE clmux_json clmux_static clmux_proto OpenCL::OpenCL m)

add_executable(clmux-soak
  bench.c
  crew.c
  daemon.c
  job.c
  process.c
  session_clmux.c
  soak.c
  soak_loads.c
  soak_upgrades.c
  upgrade.c
)
target_link_libraries(clmux-soak PRIVATE clmux_static clmux_proto m)

if(TARGET clmuxd)
  add_dependencies(clmux-soak clmuxd clmux_cli)
  add_test(NAME soak.quick COMMAND clmux-soak --quick)
  set_tests_properties(soak.quick PROPERTIES TIMEOUT 300)
  add_dependencies(clmux-bench clmuxd clmux_cli clmux_icd)
  # It asks nothing of the daemon that the soak and the other tests do not.
  if(NOT CLMUX_SANITIZE)
    add_test(NAME bench.quick COMMAND clmux-bench --quick --timeout 120)
    set_tests_properties(bench.quick PROPERTIES TIMEOUT 300)
  endif()
endif()
