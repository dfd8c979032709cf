# One static library a folder. Its dependencies are all that the folder may use.
daemon_include = include_directories('.')
libvirt_support = declare_dependency()
if libvirt.found()
  libvirt_support = declare_dependency(compile_args: '-DHAVE_LIBVIRT',
    dependencies: [libvirt, libxml, dependency('threads'), dependency('libevent_pthreads')])
endif
part = {}
foreach p : [
  ['text', [], [glib, libm]],
  ['control', [], [regression, libm]],
  ['config', ['text', 'control'], [inih, libevent]],
  ['host', [], [glib]],
  ['trace', ['text'], [libcsv, jansson]],
  ['hypervisor', ['text', 'host'], [libevent, jansson, libvirt_support]],
  ['service', ['control', 'config', 'host', 'trace', 'hypervisor'], [libsystemd]],
  ['cli', ['control', 'config', 'trace'], [ncurses]],
]
  uses = p[2]
  foreach name : p[1]
    uses += part[name]
  endforeach
  sources = run_command('find', p[0], '-name', '*.c', '!', '-name', 'main.c', '!', '-name', 'absent.c', check: true).stdout().split()
  built = sources.length() == 0 ? [] : static_library(p[0], sources, c_args: strict_warnings, dependencies: uses, include_directories: daemon_include)
  part += {p[0]: declare_dependency(link_with: built, dependencies: uses, include_directories: daemon_include)}
endforeach

aerostat = executable('aerostat', 'cli/main.c', c_args: strict_warnings, link_whole: built,
  dependencies: part['cli'], install: true)
if import('fs').exists('hypervisor/backend.c')
aerostatd = executable('aerostatd', 'service/main.c', c_args: strict_warnings,
  dependencies: part['service'], install: true, install_dir: get_option('sbindir'))
endif
