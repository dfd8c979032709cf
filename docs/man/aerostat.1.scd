aerostat(1)

# NAME

aerostat - watch and steer aerostatd, replay memory traces and fit regressions

# SYNOPSIS

*aerostat* *status*|*top*|*doctor* [_OPTION_...]

*aerostat explain* _VM_ [_OPTION_...]

*aerostat* *pause*|*resume*|*release* [_VM_] [_OPTION_...]

*aerostat report* [*--since* _TIME_] [*--html* _FILE_] [_OPTION_...]

*aerostat fits* _SIZE_ [_OPTION_...]

*aerostat replay* [_OPTION_...] _FILE_...

*aerostat fit* [_OPTION_...] _FILE_

*aerostat fit --jsonl*

*aerostat --help*|*--version*

# DESCRIPTION

*aerostat* talks to *aerostatd*(8) through its control socket. Root and the
daemon's own user may do anything; members of *control_group* may only look.
*replay* and *fit* need no daemon. Every command takes *--help*, and *--json*,
which prints the same facts for scripts.

A _VM_ is a name, a Proxmox id, or a key such as *qmp:*_PATH_, *libvirt:*_UUID_
or *proxmox:*_ID_.

# COMMANDS

*status* [*--names*]
	The host's budget and savings, and each VM's size, need, floor, maximum and
	state, with the reason when it is left alone. Need is the size less the
	guest's available memory. *--names* prints only the names, one a line.

*top* [*--interval* _SECONDS_]
	The same, live, with each VM's recent need. *q* quits, *s* changes the order,
	and the arrow and page keys select a VM.

*explain* _VM_
	Why the VM has its size: each adviser's figure and which one won, savings and
	harm, the window and the fit, and the file and line of each setting that
	differs from the default.

*pause* [_VM_]
	Stop shrinking. A guest that needs memory still gets it.

*release* [_VM_] [*--force*]
	Give the VM its configured size, and leave it there. Without *--force*, it
	refuses if that would overrun the host or the budget.

*resume* [_VM_]
	Undo *pause* or *release*, and stop yielding to another controller.

*doctor*
	Check the configuration, the host and each VM, and print the change that
	fixes each finding. It changes nothing. It also works with the daemon
	stopped, and then needs the daemon's access to the VMs.

*report* [*--since* _TIME_] [*--html* _FILE_] [*--history* _FILE_]
	What was saved over the last _TIME_ (*7d* by default, at most *400d*), any
	harm, a recommended size for each VM, and when a growing VM will reach its
	ceiling. After a dry run, the range that each VM would save. *--html* writes
	one self-contained page with charts; *-* is standard output. With the daemon
	stopped it reads _history.db_ in *state_dir*, and with *--history* that file.

*fits* _SIZE_
	How many more VMs of that size, such as *4G*, fit on the host, allowing for
	peaks that coincide, and what that assumes. It exits with 1 if none does.

Without a _VM_, *pause*, *release* and *resume* act on all VMs, also on those
that are shut down or start later. A pause or a release outlasts a restart of
the daemon. While all VMs are paused or released, *resume* undoes only that: a
VM that was paused or released by name stays so.

These commands find the daemon with:

*--socket* _PATH_
	The control socket. The default is *$AEROSTAT_SOCKET*, or else
	*control_socket* in the configuration.

*--config* _FILE_, *--set* _KEY_=_VALUE_
	The configuration, as for *aerostatd*(8).

# REPLAY

*aerostat replay* runs the daemon's controller over recorded memory use, one row
a tick, as a guest with deflate-on-oom and no warm-up. It reports the memory
saved, the shortfalls and the resizes.

_FILE_ is a recording from *record_dir* or its folder, a CSV file with the columns
*time,used_mib,max_mib* or another tool's export, the JSON of a Prometheus range
query, the JSON of a Proxmox VM's *rrddata*, the output of *sadf -d -- -r*, or *-*
for standard input.

*-c*, *--config* _FILE_, *--set* _KEY_=_VALUE_
	Use these settings instead of the defaults; see *aerostat.conf*(5).

*--series* _OUT.csv_
	Write the size chosen after each row, in the column *target_mib*.

*--plot* _OUT.svg_
	Draw use, target and floor. For several traces, this and *--series* name a
	folder.

*--compare*, *--compare-models*
	Add other managers' sizing rules, or each of aerostat's models.

*--time-column*, *--used-column*, *--available-column*, *--max-column* _COLUMN_
	Choose columns by name or number. Give the memory in use or that available.

*--max* _SIZE_
	The VM's size, such as *8G*.

*--unit* _UNIT_
	The unit of bare numbers: *bytes*, *KiB*, *MiB*, *GiB*, *TiB*, *percent* or
	*fraction*.

*--time-unit* *s*|*ms*|*days*
	The unit of numeric times. Days are counted as a spreadsheet does. By default
	a number is seconds, or a Unix time in any unit down to nanoseconds.

*--si*
	Read the file's kB, MB and GB as powers of 1000.

*--vm* _NAME_
	Of a file with several VMs, read this one.

*--vm-column* _COLUMN_|*none*
	The column that names each row's VM, or *none* if all rows are of one.

*--keep-order*
	Do not sort rows that are out of order.

*--decimal* *point*|*comma*, *--date-order* *dmy*|*mdy*
	How to read numbers and dates, where the file leaves it open.

# FIT

*aerostat fit* fits a model to a CSV table with named columns. With no options,
that is least squares of one column on the other numeric ones: the column named
*y*, *target*, *label*, *class* or *used_mib*, or else the last. Rows with an
empty target are predicted. It takes *--decimal* and *--date-order* too.

*-y*, *--target* _COLUMN_
	The column to predict, by name or number.

*-x*, *--features* _COLUMN_,...
	The columns to predict it from.

*-w*, *--weights* _COLUMN_
	The column of each row's weight.

*--recency* _KIND_[:_N_]
	Favour later rows: *inverse*, *gaussian* or *exponential*.

*-m*, *--model* _MODEL_, *--set* _KEY_=_VALUE_
	The model and its parameters. *aerostat fit --help* lists them.

*--floor* _NUMBER_
	Keep predictions above this, with a log barrier.

*-q*, *--query* _VALUES_
	Predict for these features, as in *5,2* or *a=5,b=2*.

*--plot* _OUT.svg_
	Draw the data and the fit.

*--jsonl*
	Instead of a table, read one JSON problem a line from standard input, and
	write one JSON answer a line.

# EXIT STATUS

*0*
	Done.

*1*
	Refused or failed, or *doctor* found an error or a warning.

*2*
	Wrong usage.

*3*
	No daemon answers.

# ENVIRONMENT

*AEROSTAT_SOCKET*
	The control socket.

*NO_COLOR*
	If it is set and not empty, there is no colour.

# EXAMPLES

Give a VM all of its memory for a heavy job:

	aerostat release db1++
aerostat resume db1

See what a higher floor would have cost:

	aerostat replay web1.csv --set floor=1G --plot web1.svg

# SEE ALSO

*aerostatd*(8), *aerostat.conf*(5), and the guides in _/usr/share/doc/aerostat_.
