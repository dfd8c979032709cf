everything = [part['service'], part['cli'], declare_dependency(include_directories: include_directories('.'))]
subdir('sim')
subdir('guest')
subdir('programs')
everything += simulator
check_main = static_library('check-main', 'unit/main.c', dependencies: check)
foreach source : run_command('find', 'unit', 'sim', '-name', 'test_*.c', check: true).stdout().split()
  name = import('fs').stem(source)
  test(name, executable(name, source, link_with: check_main, dependencies: [everything, check]), suite: 'unit', timeout: 300)
endforeach
foreach source : run_command('find', 'bench', '-name', 'bench_*.c', check: true).stdout().split()
  executable(import('fs').stem(source), source, dependencies: everything)
endforeach
foreach source : run_command('find', 'fuzz', '-name', 'fuzz_*.c', check: true).stdout().split()
  name = import('fs').stem(source)
  if get_option('fuzzers')
    executable(name, source, dependencies: everything, link_args: '-fsanitize=fuzzer')
  else
    test(name, executable(name, source, 'fuzz/replay_corpus.c', dependencies: everything), suite: 'corpus',
      args: meson.current_source_dir() / 'fuzz/corpus' / name.substring(5))
  endif
endforeach
