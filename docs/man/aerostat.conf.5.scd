aerostat.conf(5)

# NAME

aerostat.conf - settings of aerostatd

# SYNOPSIS

_/etc/aerostat/aerostat.conf_++
_/etc/aerostat/aerostat.conf.d/\*.conf_

# DESCRIPTION

Every setting has a default, and a libvirt or Proxmox VE host needs none of
them. *aerostatd --check* checks the files and prints each setting with the file
and line that it comes from. *systemctl reload aerostat* applies them. A mistake
stops the daemon from starting; on a reload, the old settings stay in force.

The files are INI, in UTF-8, with three kinds of section:

*[daemon]*
	The daemon and the host.

*[defaults]*
	Every VM.

*[vm* _GLOB_*]*
	The VMs that _GLOB_ matches, as in *glob*(7). It is matched against the
	hypervisor's name for the VM, or else the name of its socket without the
	extension. On Proxmox VE it is also matched against the VM's id.

A comment starts with *#* or *;* at the start of a line or after a blank.
Indentation, quotes around a value and the letter case of keys and units do not
matter. A line cannot be continued.

## Precedence

From weakest to strongest:

. The defaults below.
. *[daemon]* and *[defaults]*, in the main file and then in the drop-ins, in
  byte order of their names. Later wins.
. *--set* on the command line.
. The VM's own settings: its libvirt metadata, or Proxmox's *balloon:*. If one
  of these is bad, the VM is left alone.
. The *[vm]* sections that match. Later wins, however exact the glob.

## Values

Sizes
	A number and a unit: *600M*, *1.5G*, *2GiB*. *K*, *M*, *G* and *T* are
	powers of 1024, with or without *B* or *iB*. A bare number is an error.
	A percentage, up to *100%*, is of the VM's maximum; for *budget* and
	*host_reserve* it is of the host's RAM outside hugepages.

Times
	*500ms*, *90s*, *5min*, *1h* or *1d*. A bare number is seconds.

Switches
	*yes*, *on*, *true* or *1*; *no*, *off*, *false* or *0*.

## Limits

A file may have 4 MiB, a setting's line 199 bytes without its comment, a glob
1024 bytes and a size 64T. 4096 different globs may have wildcards.

# DAEMON SETTINGS

Each is shown with its default.

*qmp* = off
	A glob of QMP sockets, such as _/run/qemu/\*.qmp_. It is rescanned while the
	daemon runs. A socket serves one client, so give the daemon its own.

*libvirt* = auto
	A libvirt URI, *off*, or *auto*, which means *qemu:///system* if it is there.

*proxmox* = auto
	Whether to manage Proxmox VE's VMs: *on*, *off*, or *auto*, which means on
	where Proxmox VE is found.

*incus* = on
	Whether to manage the VMs in _/run/incus_. Each needs a monitor for aerostat,
	which *aerostat doctor* shows how to add.

*budget* = auto
	A cap on the sum of the guests' sizes, such as *48G* or *80%*. No guest is
	taken below its floor or its need to meet it. With *auto* there is no fixed
	cap: the daemon follows the host's available memory.

*host_reserve* = auto
	What *budget = auto* keeps available for the host. *auto* is 10% of the RAM
	outside hugepages, but from 1G to 8G. The host is short below this, or below
	twice this while its memory pressure (*some avg60*) is over 10.

	Available memory is *MemAvailable* plus ZFS's ARC above *c_min*, less any
	of the ARC that *MemAvailable* may already count as reclaimable slab. The
	freed parts of huge pages count too, though the kernel splits them late.

	A cgroup v2 *memory.max* or *memory.high* that binds two VMs or more, or a
	VM and the daemon, is a budget of its own for the VMs inside it. That
	cgroup's page cache counts as available. Up to 64 such limits are followed;
	any more are ignored until one goes. In a container that holds the daemon
	and all its VMs, the container's limit is the host's memory, also for
	percentages.

*tune_host* = yes
	While the service runs, it sets
	_/sys/kernel/mm/transparent_hugepage/khugepaged/max_ptes_none_ to 0. At the
	kernel's default, khugepaged fills 2 MiB around any page that is present,
	and so takes back what a balloon has freed. The service logs the change, and
	undoes it when it stops, unless someone has changed the value since. A dry
	run, or a daemon that is started by hand, changes nothing.

	The setting is the whole host's. Programs still get huge pages when they
	first touch memory, but a range with holes is no longer merged later. From
	Linux 6.12, a host that is short of memory also splits huge pages that are
	partly zeros.

	Memory that a guest frees inside a huge page leaves its RSS at once, but
	*MemAvailable* shows it only once the kernel splits that page, which may not
	be until the host is short.

*interval* = 1s
	One tick, from 10ms to 60s. Each tick adds a point to every VM's window and
	shares out the memory. Growth does not wait for a tick.

*dry_run* = no
	Decide and log, but move no balloon, not even on the way out. See *--dry-run*
	in *aerostatd*(8) for the one exception.

*control_socket* = /run/aerostat/control
	Where *aerostat*(1) connects. At most 107 bytes.

*control_group* = off
	A group whose members may run *status*, *top*, *explain* and *doctor*. Only
	root and the daemon's own user may change anything.

*state_dir* = /var/lib/aerostat
	Holds what survives a restart. It is created if it is missing.

*metrics_listen* = off
	The address and port of the Prometheus endpoint: *127.0.0.1:9853*,
	*[::1]:9853*, or *:9853* for every IPv4 address. It has no authentication.
	An address that cannot be had at the start is tried again each second.
	See SANDBOX in *aerostatd*(8).

*record_dir* = off
	A folder in which to record each VM's samples for *aerostat replay*, such as
	_/var/lib/aerostat/record_. A second VM of one name is recorded as
	_NAME_@_KEY_. Rows that a slow disk cannot take are dropped and counted. See
	SANDBOX in *aerostatd*(8).

*record_limit* = 1G
	The disk space that all recordings together may take. At least 1M.

*history_limit* = 1G
	The disk space for _history.db_ in *state_dir*, from which *aerostat report*
	and *aerostat fits* answer. At least 1M, or *off*. A VM takes about 150K. At
	the limit, the finest detail goes first.

# VM SETTINGS

These go in *[defaults]* or in a *[vm]* section.

*floor* = auto
	The VM is never made smaller than this. *auto* is a quarter of the ceiling,
	but at least 512M. A floor at or above the ceiling means hands off. A
	Proxmox VM with fixed memory is held below its size only if this is set. With
	virtio-mem, the floor is at least the memory that cannot be unplugged.

*ceiling* = auto
	The VM is never made larger than this, nor than its maximum. *auto* is its
	configured size: RAM plus DIMMs under QMP, *memory:* on Proxmox VE, and the
	defined *currentMemory* under libvirt. A virtio-mem device adds the size that
	you requested of it, to both that and the maximum.

*reclaim* = auto
	When to take memory. *always* keeps the VM right-sized. *trim* inflates the
	balloon for a moment to return cold memory, and holds the VM smaller only in
	a shortage. *pressure* takes only what a short host or an exceeded budget
	requires. *never* is hands off.
	*auto* is *always* for a Linux guest that is known to use deflate-on-oom,
	unless OpenStack manages it; *trim* for other Linux guests; and else
	*pressure*. With virtio-mem it is *trim* for Linux, or *pressure* if the VM
	also has passthrough.

*shares* = 1000
	The VM's claim in a shortage, relative to the others', from 1 to 1000000.
	Try 2000 for an important VM and 250 for a batch job.

*min_headroom* = auto
	The least memory that stays available in the guest; at least 1M. *auto* keeps
	a margin of 12% of the total that the guest reports, as earlyoom and common
	alerts act at 10%. A shortage takes the margin last, down to 1% of the VM's
	maximum or 128M, and logs a warning. A size replaces the margin.

*burst_rate* = 3G/s
	The fastest allocation to expect; also written *3G* or *3GiB/s*. A guest
	without deflate-on-oom keeps a reserve of this rate times the daemon's
	reaction time. Raise it for a guest whose vCPUs all allocate at once.

*cache* = probe
	*probe* takes page cache in small steps, and gives a step back when the
	guest's disk reads rise. *keep* takes none, unless the host is short.

*warmup* = 60s
	No shrinking for this long after the first statistics or a reboot; at most
	7d. Growth is never held back. Raise it for services that start slowly.

*risk* = 1
	Trades safety for savings in the headroom that is learned from the VM's past,
	from 0.01 to 100. At 2 it accepts about twice the shortfalls for less slack;
	at 0.5, about half.

# SETTINGS FOR EXPERTS

These eleven VM settings tune the regression behind the forecast, and seldom
need changing. *aerostat replay --set*
shows their effect on a recording.

*window* = 60
	Ticks of history in each fit, from 2 to 3600.

*weighting* = inverse
	How a tick's weight falls with its age: *inverse*, *gaussian*, *exponential*
	or *uniform*. The time scale of *gaussian* and *exponential* is a quarter of
	the window.

*weighting_power* = 1
	With *inverse*, the weight is the age to minus this power, from 0 to 10.

*model* = barrier
	The forecaster. *barrier* is a weighted trend that the floor repels. *ols*,
	*ridge*, *lasso*, *elastic_net*, *bayesian_ridge*, *sgd* and *ransac* are
	trends without that barrier. *logistic*, *gaussian_nb* and *knn* keep the
	barrier's forecast and add the chance of a surge. The floor holds with each.

*degree* = 1
	The degree of the trend's polynomial, from 1 to 5.

*solver* = newton
	For *model = logistic*: *newton*, *fg* (full gradient), *sg* (stochastic),
	*sag* (stochastic average) or *iag* (incremental average).

*kernel* = log_barrier
	The barrier's shape. *log_barrier* and *inverse_barrier* keep the forecast
	strictly above the floor; *gaussian* and *cauchy* only push it away.

*barrier_width* = 128M
	How far above the floor the barrier is felt. At least 1M.

*alpha* = 1
	The strength of the barrier and of the penalties together, from 0 to 1000000.

*l1_ratio* = 0
	The share of *alpha* for the L1 penalty, which ignores weak trends, from 0
	to 1. With *model = elastic_net*, 0 stands for 0.5.

*repulsion_ratio* = 1
	The share of *alpha* for the barrier, from 0 to 1. In a model with the
	barrier, it and *l1_ratio* may add up to at most 1; the rest is an L2 penalty.

# EXAMPLE

```
[daemon]
budget = 56G
metrics_listen = 127.0.0.1:9853

[defaults]
floor = 1G

[vm db*]
floor = 50%
shares = 4000
cache = keep

[vm firewall]
reclaim = never
```

# SEE ALSO

*aerostatd*(8), *aerostat*(1)
