-- One row per report and business date, so that each has exactly one status.
create table runs (
    report text not null,
    date text not null,
    start text not null,
    status text not null,
    message text not null,
    retries integer not null,
    due_at text,
    deadline text not null,
    give_up_at text not null,
    watch_until text,
    next_look text,
    started_at text,
    finished_at text,
    published_at text,
    revision integer not null,
    built text,
    built_name text not null,
    inputs_json text not null,
    used_json text not null,
    progress_json text not null,
    primary key (report, date)
);
create index runs_to_resume on runs (next_look) where next_look is not null;
create index runs_to_watch on runs (watch_until);
create index runs_with_copies on runs (finished_at) where built is not null;

-- The timeline and log of each run.
create table steps (
    id {id},
    report text not null,
    date text not null,
    attempt integer not null,
    kind text not null,
    name text not null,
    started_at text not null,
    ended_at text not null,
    outcome text not null,
    message text not null
);
create index steps_of_run on steps (report, date);

-- Each reading of a source or inbox. The row stays, for baselines, after retention has removed its file.
create table extracts (
    id {id},
    source text not null,
    series text not null,
    report text not null,
    date text not null,
    taken_at text not null,
    file text,
    stamp text not null,
    definition text not null,
    verdict text not null,
    row_count bigint not null,
    period_rows bigint,
    low bigint,
    high bigint,
    fingerprint text not null,
    columns_json text not null
);
create index extracts_of_source on extracts (source, series, date);
create index extracts_with_files on extracts (taken_at) where file is not null;

create table acceptances (
    id {id},
    source text not null,
    date text not null,
    row_count bigint not null,
    new_normal integer not null,
    who text not null,
    reason text not null,
    accepted_at text not null
);
create index acceptances_of_source on acceptances (source, date);

-- The date that each destination shows, and the swap that may be under way there.
create table publications (
    destination text primary key,
    date text,
    claimed_date text,
    receipt text not null
);

-- How far each recurring job has got: a report's schedule, an inbox's alerts, housekeeping.
create table cursors (
    name text primary key,
    definition text not null,
    position text not null,
    next_at text not null
);
