executable('guest_swarm', 'guest_swarm.c', dependencies: [part['host'], part['control'], jansson])
