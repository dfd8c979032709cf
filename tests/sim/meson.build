sim_sources = files('checker.c', 'episodes.c', 'link.c', 'machine.c', 'peers.c', 'scenarios.c', 'world.c')
sim_uses = [part['config'], declare_dependency(include_directories: include_directories('..'))]
simulator = declare_dependency(dependencies: sim_uses,
  link_with: static_library('simulator', sim_sources, c_args: strict_warnings, dependencies: sim_uses))
executable('soak', 'soak.c', dependencies: simulator)
