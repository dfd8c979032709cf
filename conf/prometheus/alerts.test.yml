# Run with `promtool test rules`. Each alert stays quiet at first, then fires for one series only.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'up{job="aerostat",instance="a"}'
        values: 1 0x10
      - series: 'up{job="aerostat",instance="b"}'
        values: 1 0 0 1x8
      - series: 'up{job="node",instance="c"}'
        values: 0x11
    alert_rule_test:
      - {alertname: AerostatDown, eval_time: 2m}
      - alertname: AerostatDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, job: aerostat}
            exp_annotations:
              summary: "aerostatd on a does not answer"
              description: "No VM there is being sized. See `systemctl status aerostat`."

  - interval: 1m
    input_series:
      - series: 'aerostat_uptime_seconds{instance="a"}'
        values: 900 9 60 8 60 7 60
      - series: 'aerostat_uptime_seconds{instance="b"}'
        values: 900 9+60x6
    alert_rule_test:
      - {alertname: AerostatRestarting, eval_time: 4m}
      - alertname: AerostatRestarting
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "aerostatd on a keeps restarting"
              description: "See `journalctl -x -u aerostat`."

  - interval: 1m
    input_series:
      - series: 'aerostat_needs_exceed_capacity{instance="a"}'
        values: 1x5
      - series: 'aerostat_needs_exceed_capacity{instance="b"}'
        values: 0x5
    alert_rule_test:
      - {alertname: AerostatNeedsExceedCapacity, eval_time: 1m}
      - alertname: AerostatNeedsExceedCapacity
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "The VMs on a need more memory than there is"
              description: "Growth is rationed. Stop or migrate a VM."

  - interval: 1m
    input_series:
      - series: 'aerostat_shortage{instance="a"}'
        values: 1x70
      - series: 'aerostat_needs_exceed_capacity{instance="a"}'
        values: 0x70
      - series: 'aerostat_shortage{instance="b"}'
        values: 1x70
      - series: 'aerostat_needs_exceed_capacity{instance="b"}'
        values: 1x70
    alert_rule_test:
      - {alertname: AerostatLongShortage, eval_time: 50m}
      - alertname: AerostatLongShortage
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations:
              summary: "a has been short of memory for an hour"
              description: "The VMs' needs are met, but there is little room for more."

  - interval: 1m
    input_series:
      - series: 'aerostat_vm_distresses_total{instance="a",vm="web"}'
        values: 0x9 1x9 2x9 3x9
      - series: 'aerostat_vm_distresses_total{instance="a",vm="db"}'
        values: 7x19 8x19
    alert_rule_test:
      - {alertname: AerostatGuestDistress, eval_time: 25m}
      - alertname: AerostatGuestDistress
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, vm: web}
            exp_annotations:
              summary: "web on a keeps running short of memory"
              description: "Raise its floor or min_headroom. See `aerostat explain`."

  - interval: 1m
    input_series:
      - series: 'aerostat_vm_need_bytes{instance="a",vm="web"}'
        values: 97x20
      - series: 'aerostat_vm_ceiling_bytes{instance="a",vm="web"}'
        values: 100x20
      - series: 'aerostat_vm_need_bytes{instance="a",vm="db"}'
        values: 90x20
      - series: 'aerostat_vm_ceiling_bytes{instance="a",vm="db"}'
        values: 100x20
    alert_rule_test:
      - {alertname: AerostatGuestAtCeiling, eval_time: 10m}
      - alertname: AerostatGuestAtCeiling
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, vm: web}
            exp_annotations:
              summary: "web on a needs nearly all that it may have"
              description: "Raise its ceiling or its configured memory."

  - interval: 1m
    input_series:
      - series: 'aerostat_vm_state{instance="a",vm="web",state="no-driver"}'
        values: 1x40
      - series: 'aerostat_vm_state{instance="a",vm="db",state="hands-off"}'
        values: 1x40
    alert_rule_test:
      - {alertname: AerostatGuestUnmanaged, eval_time: 20m}
      - alertname: AerostatGuestUnmanaged
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, vm: web, state: no-driver}
            exp_annotations:
              summary: "web on a is not sized: no-driver"
              description: "`aerostat doctor` prints the fix."

  - interval: 1m
    input_series:
      - series: 'aerostat_troubles{instance="a"}'
        values: 2x15
      - series: 'aerostat_troubles{instance="b"}'
        values: 1x3 0x11
    alert_rule_test:
      - {alertname: AerostatTrouble, eval_time: 5m}
      - alertname: AerostatTrouble
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "aerostatd on a cannot use a socket or a file"
              description: "`aerostat status` says which."

  - interval: 1m
    input_series:
      - series: 'aerostat_last_reload_successful{instance="a"}'
        values: 0x10
      - series: 'aerostat_last_reload_successful{instance="b"}'
        values: 1x10
    alert_rule_test:
      - {alertname: AerostatReloadFailed, eval_time: 3m}
      - alertname: AerostatReloadFailed
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "aerostatd on a refused its new configuration"
              description: "It would not start again with it. See `aerostatd --check`."
