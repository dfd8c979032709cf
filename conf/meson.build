# The programs read /etc by default, so that is also the place under meson's default prefix.
sysconfdir = get_option('prefix') / get_option('sysconfdir')
if sysconfdir == '/usr/local/etc'
  sysconfdir = '/etc'
endif
config_path = sysconfdir / 'aerostat/aerostat.conf'
meson.add_install_script('install-unless-present', files('aerostat.conf'), config_path)

install_data('completion/aerostat',
  install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('grafana/aerostat.json', install_dir: get_option('datadir') / 'aerostat/grafana')
install_data('prometheus/alerts.yml', install_dir: get_option('datadir') / 'aerostat/prometheus')
