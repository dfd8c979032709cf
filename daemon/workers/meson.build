uses = [glib, libevent]
sources = files(
  'workers.c',
)
