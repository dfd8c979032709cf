executable('guest_swarm', 'guest_swarm.c', dependencies: [part['host'], part['control'], jansson])
shared_library('stalled_disk', 'stalled_disk.c', c_args: '-U_FORTIFY_SOURCE',
  override_options: 'b_sanitize=none')
