"""The files that `aerostat replay` reads: the same use, however it was saved."""
import json
import random
from datetime import datetime, timedelta, timezone

import pytest

from programs.table_programs import Command

HEADER = "time,used_mib,max_mib\n"
START_S = 1799920800  # 2027-01-14 10:00:00 UTC
TIMES = [START_S, START_S + 60]
CLEAN = f"{HEADER}{TIMES[0]},512,4096\n{TIMES[1]},1536.5,4096\n"
MIB = 1 << 20
GIB = 1 << 30
SADF_HEADER = ("# hostname;interval;timestamp;kbmemfree;kbavail;kbmemused;%memused;kbbuffers;"
               "kbcached;kbcommit;%commit;kbactive;kbinact;kbdirty\n")
RRDDATA = [{"time": time, "mem": used * MIB, "maxmem": 4096 * MIB, "memhost": 4000 * MIB, "cpu": 0}
           for time, used in zip(TIMES, [512, 1536.5])]
CLOUDWATCH = ("Id,m1,m2\nStatusCode,Complete,Complete\nMessages,,\nFull label,a b,a c\n"
              "Label,mem_total,mem_used\n2027/01/14 10:00:00,4096,512\n"
              "2027/01/14 10:01:00,4096,1536.5\n")


@pytest.fixture
def replay(aerostat, tmp_path):
    return Command(aerostat, "replay", tmp_path)


def table(header, first, second, separator=","):
    return f"{header}\n{TIMES[0]}{separator}{first}\n{TIMES[1]}{separator}{second}\n"


def answer(*series):
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": series}})


def series(values, **labels):
    return {"metric": labels, "values": [[time, str(value)] for time, value in zip(TIMES, values)]}


SAME_AS_CLEAN = {
    "windows": ["\ufeff" + CLEAN.replace("\n", "\r\n")],
    "old mac": [CLEAN.replace("\n", "\r")],
    "no last line break": [CLEAN.rstrip()],
    "utf-16 and tabs": [CLEAN.replace(",", "\t").encode("utf-16")],
    "padded with tabs": [CLEAN.replace(",", ",\t")],
    "sep line": ["sep=|\r\n" + CLEAN.replace(",", "|")],
    "title and empty rows": ["Memory,,\nExported,2027-01-14,\n,,\n" + CLEAN.replace("\n", "\n\n")],
    "comments": ["# of web1, by hand\n# " + CLEAN + "# the end\n"],
    "totals": [CLEAN + "Total,2048.5,8192\n"],
    "torn maximum": [CLEAN + f"{START_S + 120},900,40"],
    "torn row": [CLEAN + f"{START_S + 120},9"],
    "units row": [table("Time,Used,Max\ns,MiB,GiB", "512,4", "1536.5,4")],
    "decimal comma": [table("TIME;Used (MB);Total (MB)", "512;4.096", "1.536,5;4.096", ";")],
    "thousands": [table(HEADER.strip(), '512,"4,096"', '"1,536.5","4,096"')],
    "sizes in cells": [table('"Time","Used","Limit"', "0.5 GiB,4 GiB", "1536.5 MiB,4096MiB")],
    "lone series": [table("Time,web1", "512 MiB", "1536.5 MiB"), "--max=4G",
                    "--used-column=2"],
    "named columns": [table("at,a,b,c", f"1,{512 * MIB},{4096 * MIB}",
                            f"1,1.611137024e9,{4096 * MIB}"),
                      "--time-column=at", "--used-column=B", "--max-column=4", "--unit=bytes"],
    "other figures": [table("Time,CPU usage,Memory usage [KB],Memory capacity [KB]",
                            "3,524288,4194304", "9,1573376,4194304")],
    "available": [table("time,available_mib,total_mib", "3584,4096", "2559.5,4096")],
    "percent": [table("time,used %", "12.5", "37.51220703125%"), "--max=4G"],
    "no header": [CLEAN[len(HEADER):], "--used-column=2", "--max-column=3", "--unit=MiB"],
    "fractions": [table("time,share", "0.125", "0.3751220703125"), "--max=4G",
                  "--used-column=share", "--unit=fraction"],
    "time under any name": [table("elapsed,used_mib,max_mib", "512,4096", "1536.5,4096")],
    "swap beside memory": [table("time,mem_swap_used_mb,MemTotal (MB),MemAvailable (MB)",
                                 "7,4096,3584", "7,4096,2559.5")],
    "bytes before percent": [table("time,used_percent,used_mb,total_mb", "1,512,4096",
                                   "2,1536.5,4096")],
    "domstats": [table("time,balloon.available,balloon.unused,balloon.usable,balloon.current,"
                       "balloon.maximum", "3000000,5,2621440,3145728,4194304",
                       "3000000,5,1572352,3145728,4194304")],
    "dommemstat": [table("time,actual,available,usable", "4096,3900,3584", "4096,3900,2559.5"),
                   "--unit=MiB", "--max=4G"],
    "perfmon": ['"(PDH-CSV 4.0) (UTC)(0)",' r'"\\PC\Paging File(_Total)\% Usage",'
                r'"\\PC\Memory\Available MBytes"' '\n"01/14/2027 10:00:00.000","9","3584"\n'
                '"01/14/2027 10:01:00.000","9","2559.5"\n', "--max=4G"],
    "cloudwatch": [CLOUDWATCH, "--unit=MiB"],
    "bitbrains": [table("Timestamp [ms];\tCPU usage [%];\tMemory capacity provisioned [KB];\t"
                        "Memory usage [KB]", "1;\t4194304;\t524288", "1;\t4194304;\t1573376",
                        ";\t")],
    "host before measurement": [table("time,name,host,used,total\n1,mem,b,1,2", "mem,a,512,4096",
                                      "mem,a,1536.5,4096"), "--vm=a", "--unit=MiB"],
    "named vm column": [table("time,pod,used_mib,max_mib\n1,b,1,2", "a,512,4096", "a,1536.5,4096"),
                        "--vm-column=pod", "--vm=a"],
    "a state that changes": [table("time,state,used_mib,max_mib", "ok,512,4096",
                                   "busy,1536.5,4096")],
    "proxmox": [json.dumps(RRDDATA)],
    "proxmox api": [json.dumps({"data": RRDDATA}, indent=1)],
    "windows exporter": [answer(series([3584 * MIB, 2559.5 * MIB],
                                       __name__="windows_memory_available_bytes")), "--max=4G"],
    "one of two metrics": [answer(series([MIB, MIB], __name__="a"),
                                  series([3584 * MIB, 2559.5 * MIB], __name__="b")),
                           "--max=4G", "--available-column=b"],
    "available query": [answer(series([87.5, 62.48779296875])), "--max=4G",
                        "--available-column=value", "--unit=percent"],
    "one of two vms": [table("time,vm,used_mib,max_mib\n1,b,1,2", "a,512,4096", "a,1536.5,4096"),
                       "--vm=a"],
    "date and time apart": ["Date,Time,used_mib,max_mib\n2027-01-14,10:00,512,4096\n"
                            "2027-01-14,10:01,1536.5,4096\n"],
    "spreadsheet days": [HEADER + "46401.4166667,512,4096\n46401.4173611,1536.5,4096\n",
                         "--time-unit=days"],
    "prometheus": [answer(series([512 * MIB, 1536.5 * MIB])), "--max=4G"],
    "prometheus available": [answer(series([3584 * MIB, 2559.5 * MIB],
                                           __name__="node_memory_MemAvailable_bytes")), "--max=4G"],
    "promtool": [json.dumps([dict(reversed(series([512, 1536.5], __name__="used_mib").items()))],
                            indent=2), "--max=4G"],
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_forms_of_the_same_trace(replay, form):
    found = replay.series(*SAME_AS_CLEAN[form])
    assert found["time"] == TIMES
    assert (found["used_mib"], found["max_mib"]) == ([512, 1536.5], [4096, 4096])


@pytest.mark.parametrize("text", [
    f"{START_S}000", f"{START_S}000000000", "2027-01-14T10:00:00Z", "2027-01-14 10:00:00",
    "2027-01-14T11:00:00.000+01:00", "2027-01-14 05:00:00 -0500", "2027/01/14 10:00",
    "14.01.2027 10:00", "14/01/2027 10:00", "1/14/27 10:00 AM", "14 Jan 2027 10:00:00 UTC",
    '"Jan 14, 2027, 10:00 am"',
])
def test_spellings_of_a_time(replay, text):
    assert replay.series(f"{HEADER}{text},512,4096\n")["time"] == [START_S]


def test_random_iso_times_agree_with_python(replay):
    generator = random.Random(3)
    times = sorted(generator.randrange(10 ** 9, 4 * 10 ** 9) + 0.25 for _ in range(300))
    zones = (timezone(timedelta(minutes=15 * generator.randint(-48, 48))) for _ in times)
    text = HEADER + "".join(f"{datetime.fromtimestamp(time, zone).isoformat()},512,4096\n"
                            for time, zone in zip(times, zones))
    assert replay.series(text)["time"] == times


def test_a_later_row_or_an_option_settles_the_order_of_dates(replay):
    rows = HEADER + "02/01/2027,512,4096\n"
    second_of_january = START_S - 12 * 86400 - 36000
    assert replay.series(rows + "13/01/2027,512,4096\n")["time"][0] == second_of_january
    assert replay.series(rows, "--date-order=dmy")["time"] == [second_of_january]
    assert "--date-order" in replay.error(rows)


def test_times_of_day_pass_midnight(replay):
    assert replay.series(HEADER + "23:59:59,1,512\n00:00:00,2,512\n")["time"] == [86399, 86400]


@pytest.mark.parametrize("times, arguments, noted", [
    (["46024.5", "46024.75"], [], True),
    (["46024", "46025"], [], True),
    (["46024.5", "46024.75"], ["--time-unit=days"], False),
    (["46024.5", "46024.75"], ["--time-unit=s"], False),
    (["46024 s", "46025 s"], [], False),
    (["12:47:04", "12:47:05"], [], False),
    (["46024", "46084"], [], False),
    (["0.5", "0.75"], [], False),
])
def test_a_note_on_times_that_may_be_spreadsheet_days(replay, times, arguments, noted):
    text = HEADER + "".join(f"{time},512,4096\n" for time in times)
    assert ("--time-unit days" in replay.text(text, *arguments)) == noted


def test_si_units(replay):
    text = "time,used,max\n0,1.048576 GB,4 GiB\n"
    assert replay.series(text, "--si")["used_mib"] == [1000]


REFUSED = {
    "is empty": [""],
    "no rows of data": [HEADER],
    "is not text": [b"\x1f\x8b\x08\x00\x00\x00"],
    'line 4: "many" in column "used_mib" is not a number': [CLEAN + "5,many,4096\n"],
    'line 4: "-1" in column "used_mib" is negative': [CLEAN + "5,-1,4096\n"],
    "above 64 TiB": [CLEAN + "5,1e300,4096\n"],
    "is not a size": [CLEAN + "5,3 apples,4096\n"],
    '"2027-02-30" in column "time" is not a time': [CLEAN + "2027-02-30,1,4096\n"],
    '"#REF!" in column "time"': [CLEAN + "#REF!,1,4096\n"],
    "line 4 has 4 cells": [CLEAN + "5,600,5,4096\n"],
    "line 4 has 2 cells": [CLEAN + "5,60\n6,600,4096\n"],
    "is a quote left open": [CLEAN + '5,"600' + ",4096\n" * 100000],
    "has no unit": ["time,used,max\n0,600,4096\n"],
    "--decimal": ["time;used_mib;max_mib\n0;1.536;4096\n"],
    '"web1", "db"; name it with --used-column': ["Time,web1,db\n0,1G,2G\n", "--max=4G"],
    "--max 8G": ["time,used_mib\n0,600\n"],
    "has no header": [CLEAN[len(HEADER):]],
    'has no column "usage"': [CLEAN, "--used-column=usage"],
    "pick one with --vm": ["time,vm,used_mib,max_mib\n0,a,1,512\n0,b,1,512\n"],
    "does not hold the VM's size": [answer(series([1]))],
    "holds no series": [answer()],
    "the query failed: no such": ['{"status":"error","error":"no such metric"}'],
    "query_range": ['{"data":{"result":[{"metric":{},"value":[1,"2"]}]}}'],
    "cut short": [answer(series([1]))[:-4], "--max=4G"],
    "not a range query": ["[" * 100000 + "{"],
    "has no memory figures": ["# hostname;interval;timestamp;CPU;%user\nvm;1;5;-1;0.00\n"],
    "--available-column": ["Time,Swap used\n0,1G\n", "--max=4G"],
    '"Used (MB)", "used_mib"; name': ["time,Used (MB),used_mib\n0,1,2\n", "--max=4G"],
    '"balloon.available"; name': ["time,balloon.available\n0,1G\n", "--max=4G"],
    "is the guest's total": ["time,actual,available\n0,4G,3G\n", "--max=4G"],
    "nor a table with commas": [CLEAN.replace(",", " ")],
    "--time-column": ["size_of_queue,when,used_mib,max_mib\n7,0,600,4096\n"],
    "is given twice": [CLEAN, "--used-column=2", "--max-column=2"],
    "name it with --vm-column": [CLEAN, "--vm=a"],
    '"c" in column "vm"': ["time,vm,used_mib,max_mib\n0,a,1,512\n", "--vm=c"],
    "--unit does not apply, as": ["time,used,max\n0,1G,4G\n", "--unit=KiB"],
    "--time-unit does not apply": [HEADER + "2027-01-14,1,512\n", "--time-unit=ms"],
    "--max-column does not apply": [answer(series([MIB])), "--max=4G", "--max-column=2"],
    "--used-column does not apply": [SADF_HEADER, "--used-column=kbmemused"],
    "--unit does not apply to": [json.dumps(RRDDATA), "--unit=KiB"],
    "--vm does not apply": [json.dumps(RRDDATA), "--vm=100"],
    "has no metric of the given name": [answer(series([MIB])), "--max=4G", "--used-column=a"],
    'what the metric "libvirt_domain_memory_stats_available_bytes" holds': [
        answer(series([MIB], __name__="libvirt_domain_memory_stats_available_bytes")), "--max=4G"],
    "reach only 40.5": [answer(series([12, 40.5])), "--max=4G"],
    "reach only 4e+06": [answer(series([3e6, 4e6])), "--max=4G"],
    "a Proxmox node's history": ['[{"time": 1, "memtotal": 9, "memused": 5}]'],
    "are not seconds and bytes": ['[{"time": 1, "mem": 2, "maxmem": 4}]'],
    "save other data as CSV": ['[{"time": 1, "value": 2}]'],
    "is rrdtool's output": ['{ "about": "RRDtool graph JSON output", "data": [[1, 2]] }'],
    "a report of sar": ["Linux 6.1 (a)\n\n10:00:00  kbmemfree  kbavail\n10:01:00  1  2\n"],
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_cause(replay, message):
    assert message in replay.error(*REFUSED[message])


@pytest.mark.parametrize("rows", [
    [(time, vm) for time in range(4) for vm in "ab"],
    [(time, vm) for vm in "ab" for time in range(4)],
    [(-time, vm) for vm in "ab" for time in range(4)],
    [(time, "abc"[time % 3]) for time in range(9)],
    [(time, vm) for vm in (101, 102) for time in range(4)],
], ids=["interleaved", "in blocks", "newest first", "in turn", "by number"])
def test_vms_under_an_unknown_heading_are_not_mixed(replay, rows):
    text = "time,tenant,used_mib,max_mib\n" + "".join(f"{t},{vm},600,4096\n" for t, vm in rows)
    vm = rows[0][1]
    assert "--vm-column" in replay.error(text)
    assert len(replay.series(text, "--vm-column=tenant", f"--vm={vm}")["time"]) == sum(
        row[1] == vm for row in rows)
    assert len(replay.series(text, "--vm-column=none")["time"]) == len(rows)


def test_a_known_word_inside_another_name_is_never_taken(replay):
    generator = random.Random(5)
    for word in ("used", "usage", "available", "usable", "mem_used", "need"):
        parts = [word, generator.choice(["swap", "cpu", "gpu", "heap", "disk", "hugepages"])]
        generator.shuffle(parts)
        name = generator.choice("_ .").join(parts + ["mib"])
        assert "--used-column" in replay.error(f"time,{name},max_mib\n0,600,4096\n")


def test_the_report_names_its_columns(replay):
    columns = 'time "Label", use "mem_used", maximum "mem_total"'
    assert columns in replay.text(CLOUDWATCH, "--unit=MiB")
    assert replay.json(CLOUDWATCH, "--unit=MiB")["traces"][0]["columns"] == columns
    text = replay.text(CLEAN, replay.write("pve.json", json.dumps(RRDDATA)))
    assert 'use "used_mib"' in text and 'from pve.json on: time "time", use "mem"' in text


def test_proxmox_rows_of_a_stopped_vm_are_missing_and_each_list_is_a_vm(replay):
    stopped = [{"time": START_S + 120, "maxmem": 4 * GIB}, {"time": START_S + 180},
               {"time": START_S + 240, "maxmem": 4 * GIB, "mem": 0}]
    traces = replay.json(json.dumps(RRDDATA + stopped) + json.dumps(RRDDATA))["traces"]
    assert [each["rows"] for each in traces] == [2, 2]
    assert "includes page cache" in traces[0]["notes"][0]


def test_available_memory_before_any_total_is_a_missing_value(replay):
    text = table("time,mem_total_mb,mem_available_mb", ",3000", "4096,3000")
    assert replay.json(text)["total"]["rows"] == 1


def test_each_prometheus_series_is_a_trace(replay):
    text = answer(series([GIB, "NaN"], domain="web1"), series([GIB, GIB], domain="db", job="kvm"))
    traces = replay.json(text, "--max=4G")["traces"]
    assert [(each["name"], each["rows"]) for each in traces] == [
        ("in.csv (web1)", 1), ("in.csv (db)", 2)]
    assert replay.json(text, "--max=4G", "--vm=kvm")["total"]["rows"] == 2


@pytest.mark.parametrize("meaning", ["less caches and slab", "less free", "less available"])
def test_sadf_use_is_the_total_less_the_available(replay, meaning):
    total, buffers, cached, slab = 4096 << 10, 50 << 10, 900 << 10, 120 << 10
    text = ("vm;-1;2027-01-14 09:59:00 UTC;LINUX-RESTART\t(2 CPU)\n"
            "# hostname;interval;timestamp;CPU;%user\nvm;60;2027-01-14 10:00:00 UTC;-1;0.00\n"
            + SADF_HEADER)
    for minute, need in enumerate([1000, 1500, 2500]):
        available = total - (need << 10)
        free = available - cached
        used = total - {"less caches and slab": free + buffers + cached + slab, "less free": free,
                        "less available": available}[meaning]
        text += (f"vm;60;2027-01-14 10:0{minute}:00 UTC;{free};{available};{used};"
                 f"{100 * used / total:.2f};{buffers};{cached};1;0.01;1;1;1\n")
    found = replay.series(text)
    assert found["time"] == [START_S, START_S + 60, START_S + 120]
    assert found["used_mib"] == pytest.approx([1000, 1500, 2500], abs=2)
    assert found["max_mib"] == [pytest.approx(4096, abs=2)] * 3
    assert replay.series(text.replace(";", ",")) == found
