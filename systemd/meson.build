# systemd looks in lib/, whatever the libdir is.
configure_file(input: 'aerostat.service.in', output: 'aerostat.service',
  configuration: {
    'aerostatd': get_option('prefix') / get_option('sbindir') / 'aerostatd',
    'config': config_path == '/etc/aerostat/aerostat.conf' ? '' : ' --config ' + config_path,
  },
  install_dir: 'lib/systemd/system')
install_data('aerostat-shutdown.service', install_dir: 'lib/systemd/system')
install_data('aerostat.catalog', install_dir: 'lib/systemd/catalog')
