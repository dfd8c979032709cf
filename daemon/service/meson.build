uses = [part['control'], part['config'], part['host'], part['trace'], part['hypervisor'],
  libsystemd]
sources = files(
  'config_copy.c', 'cpu_alarm.c', 'daemon.c', 'describe.c', 'journal.c', 'narration.c', 'outlets.c',
  'roster.c', 'saving.c', 'state.c', 'state_file.c', 'state_format.c', 'steering.c',
  'host_tuning.c',
  'operator/connections.c', 'operator/control_server.c', 'operator/control_socket.c',
  'operator/documents.c', 'operator/figures.c', 'operator/lineup.c', 'operator/listener.c',
  'operator/metrics.c', 'operator/metrics_server.c', 'operator/reply.c', 'operator/request.c',
)
