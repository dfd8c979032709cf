# One static library a folder. Its meson.build lists its `sources`, and all that it `uses`.
daemon_include = include_directories('.')
part = {}
foreach name : ['text', 'workers', 'control', 'config', 'host', 'trace', 'history', 'hypervisor', 'service', 'cli']
  subdir(name)
  built = static_library(name, sources, c_args: strict_warnings, dependencies: uses,
    include_directories: daemon_include)
  part += {name: declare_dependency(link_with: built, dependencies: uses,
    include_directories: daemon_include)}
endforeach

aerostat = executable('aerostat', 'cli/main.c', c_args: strict_warnings, dependencies: part['cli'],
  install: true)
aerostatd = executable('aerostatd', 'service/main.c', c_args: strict_warnings,
  dependencies: part['service'], install: true, install_dir: get_option('sbindir'))
