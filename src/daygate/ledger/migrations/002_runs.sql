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
