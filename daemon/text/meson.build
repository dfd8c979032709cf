uses = [glib, libm]
sources = files(
  'text.c',
)
