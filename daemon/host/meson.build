uses = [glib]
sources = files(
  'cgroups.c', 'host.c', 'kernel_file.c', 'khugepaged.c', 'process.c',
)
