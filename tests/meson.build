subdir('sim')
subdir('programs')
everything = [part['service'], part['cli'], simulator]

checks = {
  'unit': [
    'budget', 'config', 'demand', 'fit_barrier', 'fit_classic', 'fit_derivatives', 'fit_workspace',
    'host', 'hypervisor', 'lifecycle', 'operator', 'recorder', 'safety', 'state', 'vm_file', 'workers',
    'forecast', 'history', 'service', 'virtio_mem',
  ] + (libvirt.found() ? ['libvirt_definition'] : []),
  'sim': ['bursts', 'cache', 'calibration', 'clock', 'recovery', 'reports', 'restarts', 'shortage',
    'squeezed', 'trim'],
}
# These start first, so that no core idles at the end. They leave ASan's search for a use after
# return, which takes 40% of a simulation's time, to the other suites.
slowest = ['restarts', 'shortage']
check_main = static_library('check-main', 'unit/main.c', dependencies: check)
foreach folder, names : checks
  foreach name : names
    program = executable('test_' + name, folder / 'test_' + name + '.c', link_with: check_main,
      dependencies: [everything, check])
    test(name, program, suite: 'unit', timeout: 1200, priority: name in slowest ? 1 : 0,
      env: name in slowest ? ['ASAN_OPTIONS=detect_stack_use_after_return=0'] : [])
  endforeach
endforeach

foreach name : ['burst_limits', 'config', 'demand', 'density', 'fit', 'recorder', 'sizing',
  'small_hosts', 'tick']
  executable('bench_' + name, 'bench/bench_' + name + '.c', dependencies: everything)
endforeach

foreach name : ['control', 'fit', 'proxmox', 'qmp', 'settings', 'state', 'trace', 'values']
  fuzzer = 'fuzz_' + name
  source = 'fuzz' / fuzzer + '.c'
  if get_option('fuzzers')
    executable(fuzzer, source, dependencies: everything, link_args: '-fsanitize=fuzzer')
  else
    test(fuzzer, executable(fuzzer, source, 'fuzz/replay_corpus.c', dependencies: everything),
      args: meson.current_source_dir() / 'fuzz/corpus' / name, suite: 'corpus', timeout: 300)
  endif
endforeach
