uses = [part['text'], part['host'], part['workers'], libevent, jansson]
sources = files(
  'backend.c', 'freshness.c', 'system.c', 'virtio_mem.c',
  'incus/incus.c',
  'proxmox/proxmox.c', 'proxmox/vm_file.c',
  'qmp/channel.c', 'qmp/figures.c', 'qmp/machine.c', 'qmp/monitor.c', 'qmp/notify.c',
  'qmp/read_limiter.c', 'qmp/requests.c', 'qmp/resizer.c', 'qmp/sampler.c', 'qmp/sockets.c',
)
if libvirt.found()
  uses += [libvirt, dependency('libvirt-qemu'), libxml]
  sources += files(
    'libvirt/calls.c', 'libvirt/connections.c', 'libvirt/definition.c', 'libvirt/domain.c',
    'libvirt/events.c', 'libvirt/libvirt.c',
  )
else
  sources += files('libvirt/absent.c')
endif
