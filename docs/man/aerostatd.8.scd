aerostatd(8)

# NAME

aerostatd - size virtual machines' memory through their balloons

# SYNOPSIS

*aerostatd* [*--config* _FILE_] [*--set*=_KEY_=_VALUE_]... [*--dry-run*]

*aerostatd* [_OPTION_...] *--check*|*--give-back* [*--for-good*]|*--survey*

*systemctl enable --now aerostat*

# DESCRIPTION

*aerostatd* gives each QEMU guest the memory that it needs, and hands the rest
back to the host. It finds VMs through libvirt, Proxmox VE, Incus and plain QMP
sockets. A guest needs a virtio balloon device and its driver, but no agent.

A guest grows as soon as it needs to, and shrinks slowly, between its floor and
its ceiling. By default, a guest that uses deflate-on-oom is always kept
right-sized. Any other Linux guest is trimmed: its cold memory goes back to the
host, and it keeps its size. The rest are shrunk only when memory is short. A
guest in distress is given memory, and one that reboots gets all of it back.

It leaves a VM alone, and says why, if it has no balloon driver or statistics, is
paused or migrating, or has a passthrough device, hugepages or locked memory.

A VM with one virtio-mem device is sized through that device instead, even with
passthrough, and its balloon only gives statistics. It is treated as a guest
without deflate-on-oom. No more is plugged than the size that you requested, and
that size is restored on leaving.

It stays in the foreground, and logs to the journal, or to standard error
outside systemd.

# OPTIONS

*-c*, *--config* _FILE_
	Read _FILE_ and _FILE.d/\*.conf_ instead of the files in _/etc/aerostat_.
	_/dev/null_ means the defaults. See *aerostat.conf*(5).

*--set* _KEY_=_VALUE_
	Set a key of *[daemon]* or *[defaults]*, over the files. It may be repeated.

*--check*
	Check the configuration, print the settings in force, and exit. Nothing else
	is touched.

*--dry-run*
	Decide and log, but move no balloon and write no state. Targets, states and
	the budget's figures are then imagined; sizes and RSS are real. There is one
	exception. Proxmox VE starts a VM with *balloon:* _N_ and *shares: 0* at _N_,
	and nothing else would raise it. A dry run really raises such a VM to its
	configured size, once, if the host has the room.

*--give-back*
	Return the memory that a crashed daemon took, as far as the host and the
	budget allow, and exit. The service runs this after every stop. It does
	nothing if nothing is owed, or the first time after a *SIGUSR1*.

*--for-good*
	With *--give-back*: no daemon will follow, so only the host's memory limits
	what is given. Each VM that stays small is named, with the command that
	mends it. Removing the package runs this.

*--survey*
	Look at each VM once, move no balloon, print the status as JSON, and exit.
	*aerostat doctor* uses this when the daemon is stopped.

*-h*, *--help*
	Print the options, and each setting with its default.

*--version*
	Print the version.

# SIGNALS

*SIGHUP*
	Reload the configuration. If it is bad, the old one stays in force. Changing
	*state_dir*, turning *dry_run* on, or replacing or turning off *qmp*,
	*libvirt*, *proxmox* or *incus* first gives every guest its memory back.

*SIGTERM*, *SIGINT*
	Leave for good: return each guest to its configured size, as far as the host
	can bear and whatever the budget, and exit.

*SIGUSR1*
	Stop for a restart: save the state, move no balloon, and exit. If the state
	cannot be saved, memory is given back as after a crash.

# THE JOURNAL

A run of resizes is one entry, and a steady VM logs nothing. *journalctl -x*
explains each message. Entries have these fields, where they apply:

*MESSAGE_ID*
	The kind of message.

*VM*
	The VM's name.

*OLD_BYTES*, *NEW_BYTES*, *NEED_BYTES*
	A resize, and the guest's need at the time.

*REASON*
	One word for the rule behind a resize, or for the VM's state.

One VM's history, and then all trouble with its explanations:

	journalctl -u aerostat VM=web1++
journalctl -u aerostat -x -p warning

# THE SERVICE

Installing the package resizes nothing: enable *aerostat.service* to begin.
*systemctl reload aerostat* fails if the files are bad. systemd restarts the
daemon if it crashes or stops completing ticks, and gives memory back in between.

*systemctl restart* and upgrades keep sizes, promises and what was learned. If the
new daemon cannot start, or its settings drop VMs, memory is given back.

The service starts before *libvirt-guests* and *pve-guests*. On shutdown,
*aerostat-shutdown.service* stops it before they stop.

# SANDBOX

The service runs as root, with *CAP_DAC_OVERRIDE* as its only capability. It can
write only in _/var/lib/aerostat_ and _/run/aerostat_, and to the one kernel
setting that *tune_host* changes. Only loopback and private addresses can reach
*metrics_listen*. To widen either, run *systemctl edit aerostat*, add lines like these, and restart it:

```
[Service]
ReadWritePaths=/srv/recordings
IPAddressAllow=203.0.113.7
```

# FILES

_/etc/aerostat/aerostat.conf_, _/etc/aerostat/aerostat.conf.d/\*.conf_
	The configuration.

_/run/aerostat/control_
	The socket for *aerostat*(1).

_/run/aerostat/running.conf_
	Under systemd, a copy of the settings in force. *--give-back* reads it, as
	the configuration may have been edited since the last good reload.

_/var/lib/aerostat/history.db_
	Each VM's memory use over the last 400 days, for *aerostat report*. It may be
	deleted at any time.

_/var/lib/aerostat/state.json_
	What was learned about each VM, savings, harm, pauses, and which guests are
	owed or were promised memory. It
	holds up to 8192 VMs, and drops one that has not been seen for 30 days, or
	that ended within ten minutes of first being seen and was not paused. A
	file that is damaged, unreadable, over 64 MiB or from a newer version is
	renamed, as in _state.json.damaged-XXXXXX_, and never overwritten.

# EXIT STATUS

*0*
	A clean stop, or a good configuration with *--check*.

*1*
	The configuration is bad, or the daemon could not start.

*2*
	Wrong usage.

# SEE ALSO

*aerostat*(1), *aerostat.conf*(5), and the guides in _/usr/share/doc/aerostat_.
