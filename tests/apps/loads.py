"""Runs inside the guest, as `load TAG NAME`, and reports in lines of NAME=NUMBER pairs.

A load is a generator. It prepares, yields once, and after SIGUSR1 yields for each piece of work
how many units that was. Work that falls behind its pace is caught up.
"""
import glob
import itertools
import mmap
import os
import random
import signal
import socket
import subprocess
import sys
import time

MIB = 1 << 20
REPORT_EVERY_S = 2
SITE = sorted(glob.glob("/var/www/html/[0-9]*"))
TABLES = "/var/lib/postgresql/17/main"
# By now a daemon with default settings has taken what it will from a quiet guest.
SETTLED_S = 540


def report(**figures):
    pairs = " ".join(f"{name}={value}" for name, value in figures.items())
    os.write(1, f"{sys.argv[1]} {pairs}\n".encode())


def shell(command):
    subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL)


def every(period_s):
    started_s = time.monotonic()
    for turn in itertools.count():
        time.sleep(max(0, started_s + turn * period_s - time.monotonic()))
        yield turn


def read(path, mib=1024, offset_mib=0):
    """Reads through the page cache without copying, which is slow under emulation."""
    with open(path, "rb", buffering=0) as source, open(os.devnull, "wb", buffering=0) as sink:
        return os.sendfile(sink.fileno(), source.fileno(), offset_mib * MIB, mib * MIB)


def read_all(paths):
    for path in paths:
        read(path)


def large_files():
    """The parts of PostgreSQL's largest table and its index, largest first."""
    paths = [path for path in glob.glob(f"{TABLES}/base/*/*") if os.path.getsize(path) > 100 * MIB]
    return sorted(paths, key=lambda path: (-os.path.getsize(path), path))


def leave_cold_cache():
    """Gives the daemon something to take, as any guest that has run for a while does."""
    read(large_files()[1], 200)


def touched(mib):
    return mmap.mmap(-1, mib * MIB, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)


def start_postgresql(table_mib, index_mib):
    """Reads in the start of the table and of its index. Returns a function that opens a session."""
    import psycopg2
    shell("systemctl start postgresql@17-main")

    def connect():
        session = psycopg2.connect(dbname="postgres")
        session.autocommit = True
        return session.cursor()

    cursor = connect()
    for relation, mib in ("pgbench_accounts", table_mib), ("pgbench_accounts_pkey", index_mib):
        cursor.execute("SELECT pg_relation_filepath(%s)", [relation])
        read(f"{TABLES}/{cursor.fetchone()[0]}", mib)
    return connect


def look_up(cursor, accounts):
    """Many rows to a query, because emulation makes a round trip costly."""
    cursor.execute("SELECT sum(abalance) FROM pgbench_accounts WHERE aid = ANY(%s)",
                   ["{" + ",".join(map(str, accounts)) + "}"])
    return len(accounts)


def postgres_cached():
    leave_cold_cache()
    cursor = start_postgresql(514, 87)()
    yield
    for _ in every(0.5):
        yield look_up(cursor, [random.randint(1, 4_000_000) for _ in range(100)])


def skewed_account():
    """pgbench's random_exponential(1, 20000000, 3)."""
    return 1 + int(random.expovariate(3) % 1 * 20_000_000)


def postgres_disk():
    from concurrent.futures import ThreadPoolExecutor
    connect = start_postgresql(1024, 430)
    cursors = [connect(), connect()]
    yield
    with ThreadPoolExecutor(len(cursors)) as clients:
        while True:
            batches = [[skewed_account() for _ in range(100)] for _ in cursors]
            yield sum(clients.map(look_up, cursors, batches))


def mariadb():
    import pymysql
    leave_cold_cache()
    shell("systemctl start mariadb")
    cursor = pymysql.connect(unix_socket="/run/mysqld/mysqld.sock", user="root", database="lab",
                             autocommit=True).cursor()
    cursor.execute("SELECT sum(hits) FROM items")
    yield
    for _ in every(1):
        rows = random.sample(range(150_000), 50)
        cursor.execute("SELECT sum(length(body)) FROM items WHERE id IN %s", [rows[5:]])
        cursor.execute("UPDATE items SET hits = hits + 1 WHERE id IN %s", [rows[:5]])
        yield len(rows)


def redis():
    from redis import Redis
    keys, value_bytes = 12_000, 16_000
    leave_cold_cache()
    shell("systemctl start redis-server")
    server = Redis()
    server.execute_command("DEBUG", "POPULATE", keys, "key", value_bytes)
    yield
    for second in every(1):
        if second % 150 == 100:
            saves = server.info("persistence")
            assert saves["rdb_last_bgsave_status"] == "ok"
            if not saves["rdb_bgsave_in_progress"]:
                server.bgsave()
        values = {f"key:{key}": bytes(value_bytes) for key in random.sample(range(keys), 20)}
        server.mset(values)
        yield len(values)


def jvm():
    leave_cold_cache()
    java = subprocess.Popen(["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp",
                             "/usr/local/lib/lab", "Churn"],
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def request(line):
        java.stdin.write(line)
        assert java.stdout.readline() == b"done\n"

    request(b"work\n")
    yield
    for second in every(1):
        request(b"collect\n" if second % 200 == 199 else b"work\n")
        yield 1


def build():
    leave_cold_cache()
    yield
    for _ in every(300):
        shell("make -C /srv/build --always-make -j4 CFLAGS=-O1 LDLIBS=-lm")
        yield 1


def nginx():
    """Popularity follows Zipf's law."""
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(SITE) + 1)))
    shell("systemctl start nginx")
    read_all(reversed(SITE))
    yield
    for _ in every(1):
        paths = random.choices(SITE, cum_weights=weights, k=10)
        requests = [f"GET /{os.path.basename(path)} HTTP/1.1\r\nHost: lab\r\n" for path in paths]
        with socket.create_connection(("127.0.0.1", 80)) as server:
            server.sendall(("\r\n".join(requests) + "Connection: close\r\n\r\n").encode())
            assert sum(map(len, iter(lambda: server.recv(MIB), b""))) > len(paths) * 200 * 1024
        yield len(paths)


def backup():
    """Streams 1 GiB in the first two minutes, beside reads of 200 MiB that are the work."""
    hot, stream = SITE[:1024], large_files()[0]
    read_all(hot * 2)
    yield
    for second in every(1):
        if second < 128:
            read(stream, 8, second * 8)
        read_all(random.sample(hot, 30))
        yield 30


def timer():
    read_all(SITE)
    yield
    for _ in every(180):
        read_all(SITE)
        yield 1


def earlyoom():
    shell("systemctl start earlyoom")
    memory = touched(3072)
    shell("until journalctl -u earlyoom | grep 'sending SIGTERM when'; do sleep 1; done")
    yield
    for _ in every(1):
        for _ in range(100):
            memory[random.randrange(len(memory))] = 1
        yield 100


def idle():
    leave_cold_cache()
    yield


def read_once():
    read_all(large_files() + SITE)
    shell("find /usr/lib /var/lib/mysql -type f -size +1M -exec cat {} +")
    yield


def mixed_day():
    """A backup of the whole disk and a quiet night. Then the applications take turns, and the last
    goes on. The work is counted in seconds' worth."""
    yield
    yield from (0 for _ in read_once())
    time.sleep(360)
    for load, step_s, service in [(postgres_cached, 0.5, "postgresql@17-main"), (jvm, 1, None),
                                  (mariadb, 1, "mariadb"), (redis, 1, "redis-server"),
                                  (build, 150, None)]:
        work = load()
        yield from (step_s for _ in itertools.islice(work, 1, 1 + int(150 / step_s)))
        work.close()
        shell(f"systemctl stop {service}" if service else "true")
    yield from (1 for _ in nginx())


def settle():
    yield from idle()
    time.sleep(SETTLED_S)


def numa():
    """Takes 600 MiB from each node in turn, as `numactl --membind` would."""
    import ctypes
    set_mempolicy, bind = 238, 2
    yield from settle()
    for node in 0, 1:
        mask = ctypes.c_ulong(1 << node)
        assert ctypes.CDLL(None).syscall(set_mempolicy, bind, ctypes.byref(mask), 64) == 0
        touched(600).close()
        yield 1


def huge_pages():
    yield from settle()
    for attempt in "first", "second":
        shell("echo 600 > /proc/sys/vm/nr_hugepages")
        with open("/proc/sys/vm/nr_hugepages") as granted:
            report(**{attempt: int(granted.read())})
        time.sleep(15)


def per_cpu_lists():
    """A process frees about as much as the kernel's per-CPU lists of free pages hold. A much larger
    drop would rightly teach the forecaster to keep headroom for its return."""
    memory = touched(60)
    yield from settle()
    report(freed=1)
    memory.close()
    for _ in every(1):
        with open("/proc/zoneinfo") as zones:
            pages = sum(int(line.split()[1]) for line in zones if "count:" in line)
        report(listed_mib=pages // 256)


def main():
    random.seed(1)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    load = globals()[sys.argv[2].replace("-", "_")]()
    next(load)
    report(ready=1)
    signal.sigwait([signal.SIGUSR1])
    reported_s = -REPORT_EVERY_S
    for done in itertools.accumulate(load):
        if time.monotonic() - reported_s >= REPORT_EVERY_S or done < 10:
            reported_s = time.monotonic()
            report(done=done)
    signal.pause()


if __name__ == "__main__":
    main()
