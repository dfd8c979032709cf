# Alert rules for aerostat. They expect the scrape job to be called "aerostat".
groups:
  - name: aerostat
    rules:
      - alert: AerostatDown
        expr: up{job="aerostat"} == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "aerostatd on {{ $labels.instance }} does not answer"
          description: "No VM there is being sized. See `systemctl status aerostat`."

      - alert: AerostatRestarting
        expr: resets(aerostat_uptime_seconds[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "aerostatd on {{ $labels.instance }} keeps restarting"
          description: "See `journalctl -x -u aerostat`."

      - alert: AerostatNeedsExceedCapacity
        expr: aerostat_needs_exceed_capacity == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The VMs on {{ $labels.instance }} need more memory than there is"
          description: "Growth is rationed. Stop or migrate a VM."

      - alert: AerostatLongShortage
        expr: aerostat_shortage == 1 and aerostat_needs_exceed_capacity == 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has been short of memory for an hour"
          description: "The VMs' needs are met, but there is little room for more."

      - alert: AerostatGuestDistress
        expr: increase(aerostat_vm_distresses_total[1h]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.vm }} on {{ $labels.instance }} keeps running short of memory"
          description: "Raise its floor or min_headroom. See `aerostat explain`."

      - alert: AerostatGuestAtCeiling
        expr: aerostat_vm_need_bytes / aerostat_vm_ceiling_bytes > 0.95
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.vm }} on {{ $labels.instance }} needs nearly all that it may have"
          description: "Raise its ceiling or its configured memory."

      - alert: AerostatGuestUnmanaged
        expr: aerostat_vm_state{state=~"no-driver|no-statistics|unreachable|yielding"} == 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.vm }} on {{ $labels.instance }} is not sized: {{ $labels.state }}"
          description: "`aerostat doctor` prints the fix."

      - alert: AerostatTrouble
        expr: aerostat_troubles > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "aerostatd on {{ $labels.instance }} cannot use a socket or a file"
          description: "`aerostat status` says which."

      - alert: AerostatReloadFailed
        expr: aerostat_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "aerostatd on {{ $labels.instance }} refused its new configuration"
          description: "It would not start again with it. See `aerostatd --check`."
