uses = [part['text'], part['host'], part['workers'], libevent, jansson]
sources = files(
  'backend.c', 'freshness.c',
  'proxmox/proxmox.c', 'proxmox/vm_file.c',
  'qmp/announcer.c', 'qmp/channel.c', 'qmp/dialogue.c', 'qmp/figures.c', 'qmp/machine.c',
  'qmp/monitor.c', 'qmp/resizer.c', 'qmp/sampler.c', 'qmp/sockets.c',
)
if libvirt.found()
  uses += [libvirt, libxml]
  sources += files(
    'libvirt/calls.c', 'libvirt/definition.c', 'libvirt/domain.c', 'libvirt/events.c',
    'libvirt/libvirt.c', 'libvirt/connections.c',
  )
else
  sources += files('libvirt/absent.c')
endif
