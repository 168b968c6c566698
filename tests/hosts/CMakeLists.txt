# The hosts share this machine's processors, so they make sense for a host back end alone.
if(NOT KDSLASH_GPU)
  kdslash_add_pytest(hosts ENVIRONMENT PYTEST_ADDOPTS=-rs)
  set_tests_properties(hosts.hosts PROPERTIES PROCESSORS 2)
endif()
