uses = [part['control'], part['config'], part['host'], part['trace'], part['hypervisor'],
  part['workers'], part['history'], libsystemd]
sources = files(
  'budget_log.c', 'config_copy.c', 'cpu_alarm.c', 'daemon.c', 'dry_run.c', 'give_back_log.c',
  'harm.c', 'hold.c', 'host_tuning.c', 'journal.c', 'managed_vm.c', 'process_id.c', 'read_throttle.c', 'recording.c',
  'sample_timer.c', 'savings.c', 'state.c', 'state_file.c', 'state_format.c', 'state_text.c',
  'troubles.c', 'vm_list.c', 'vm_log.c', 'vm_settings.c',
  'history_feed.c',
  'operator/connections.c', 'operator/control_server.c', 'operator/control_socket.c',
  'operator/documents.c', 'operator/endpoints.c', 'operator/listener.c', 'operator/metrics.c',
  'operator/metrics_server.c', 'operator/reply.c', 'operator/request.c', 'operator/sorted_vms.c',
  'operator/totals.c',
)
