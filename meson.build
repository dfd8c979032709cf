project('aerostat', 'c',
  version: '0.2.0',
  license: 'GPL-3.0-or-later',
  meson_version: '>= 1.0',
  # C23, which Debian 12's meson knows only as c2x.
  default_options: ['c_std=c2x', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
if not cc.version().version_compare(cc.get_id() == 'clang' ? '>= 22' : '>= 16')
  error('aerostat needs GCC 16 or Clang 22, not @0@ @1@. Set CC, or use ./run.'.format(
    cc.get_id(), cc.version()))
endif
add_project_arguments('-D_GNU_SOURCE', '-DAEROSTAT_VERSION="@0@"'.format(meson.project_version()),
  language: 'c')

# For the product's own source; `./run` and CI make them errors.
strict_warnings = ['-Wconversion', '-Wshadow', '-Wformat=2', '-Wstrict-prototypes',
  '-Wmissing-prototypes', '-Wundef', '-Wvla', '-Wwrite-strings']

libm = cc.find_library('m')
gsl = dependency('gsl')
glib = dependency('glib-2.0', include_type: 'system')
jansson = dependency('jansson')
libevent = dependency('libevent')
libsystemd = dependency('libsystemd')
inih = dependency('inih')
libcsv = cc.find_library('csv')
sqlite = dependency('sqlite3', version: '>= 3.35')
ncurses = dependency('ncursesw')
libvirt = dependency('libvirt', required: get_option('libvirt'))
libxml = dependency('libxml-2.0', required: get_option('libvirt'), include_type: 'system')
check = dependency('check', required: get_option('tests'))

subdir('lib')
subdir('daemon')
subdir('conf')
subdir('systemd')
subdir('docs')
if check.found()
  subdir('tests')
endif
