scdoc = find_program('scdoc', native: true, required: false)
if not scdoc.found()
  warning('The manuals need scdoc, and will not be installed.')
  subdir_done()
endif

foreach page : ['aerostat.1', 'aerostat.conf.5', 'aerostatd.8']
  custom_target(page, input: 'man' / page + '.scd', output: page, command: scdoc,
    feed: true, capture: true,
    install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[-1])
endforeach
