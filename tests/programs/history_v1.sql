-- Version 1 of the history's format. Every later release must open it, so this file never changes.
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA application_id = 1097167471;
PRAGMA user_version = 1;
CREATE TABLE vm (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
    configured_mib NUMERIC, ceiling_mib NUMERIC, seen_s INTEGER NOT NULL);
CREATE TABLE period (
    span_s INTEGER NOT NULL, start_s INTEGER NOT NULL, vm INTEGER NOT NULL, covered_s NUMERIC,
    need_peak_mib NUMERIC, need_mib_s NUMERIC, need_s NUMERIC, hot_cache_peak_mib NUMERIC,
    working_peak_mib NUMERIC, cached_peak_mib NUMERIC,
    resident_peak_mib NUMERIC, size_least_mib NUMERIC,
    size_peak_mib NUMERIC, available_least_mib NUMERIC, saved_mib_s NUMERIC, saved_s NUMERIC,
    dry_run_s NUMERIC, trial_low_mib_s NUMERIC, trial_high_mib_s NUMERIC, trial_s NUMERIC,
    squeezed_s NUMERIC, distresses NUMERIC, reread_mib NUMERIC,
    PRIMARY KEY (span_s, start_s, vm)) WITHOUT ROWID;
CREATE INDEX host_period ON period (span_s, start_s) WHERE vm = 0;
