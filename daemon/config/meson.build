uses = [part['text'], part['control'], inih, libevent]
sources = files(
  'dump.c', 'error.c', 'ini_file.c', 'load.c', 'resolve.c', 'sections.c', 'settings.c', 'value.c',
)
