-- ledger/format_2.py moves the rows of these two to the tables below, and drops them.
alter table runs rename to runs_1;
alter table publications rename to publications_1;

-- One row per run, so that each has exactly one status. The other columns repeat parts of run_json.
create table runs (
    report text not null,
    date text not null,
    time text not null,
    status text not null,
    retries integer not null,
    published_at text,
    revision integer not null,
    due_at text,
    watch_until text,
    next_look text,
    run_json text not null,
    primary key (report, date, time)
);
create index runs_with_a_step_to_come on runs (next_look) where next_look is not null;
create index runs_by_watch on runs (watch_until);
alter table steps add column time text not null default '';

-- Retention removes an edition's files, and never its row.
create table editions (
    report text not null,
    date text not null,
    time text not null,
    number integer not null,
    built_at text not null,
    edition_json text not null,
    is_kept integer not null,
    copy text,
    copy_name text not null,
    primary key (report, date, time, number)
);
create index editions_kept on editions (built_at) where is_kept = 1;

create table publications (
    destination text primary key,
    publication_json text not null
);

create table tellings (
    report text not null,
    date text not null,
    time text not null,
    kind text not null,
    what text not null,
    primary key (report, date, time, kind, what)
);

create table uses (
    input text not null,
    report text not null,
    counting text not null,
    date text not null,
    time text not null,
    stamp text not null,
    last_delivery bigint not null,
    arrived_at text,
    is_published integer not null,
    primary key (input, report, date, time)
);
create index uses_by_date on uses (input, date);

alter table extracts add column counting text not null default '';
alter table extracts add column due_at text;
create index extracts_by_fingerprint on extracts (source, fingerprint) where fingerprint <> '';
create index extracts_due_together on extracts (source, due_at) where due_at is not null;
-- Definitions are worked out in another way now. An empty one fits any.
update extracts set definition = '';

-- An acceptance covers the date's own rows too.
alter table acceptances add column period_rows bigint;
alter table acceptances add column fingerprint text not null default '';
update acceptances set period_rows = (
    select max(period_rows) from extracts
    where source = acceptances.source and date = acceptances.date and row_count = acceptances.row_count
);

alter table deliveries add column dated_by text;
alter table deliveries add column first_day text;
alter table deliveries add column last_day text;
alter table deliveries add column batch_key text;
alter table deliveries add column part bigint not null default 0;
alter table deliveries add column sample_json text not null default '[]';

-- Awaited files are known by a digest of their names now, and are simply seen again.
delete from sightings where scope like 'file:%';
alter table sightings add column version text not null default '';
alter table sightings add column anchor text not null default '';
