-- Changes to the tables of format 1. They come first, since SQLite rereads its whole schema after each.

-- ledger/format_2.py moves the rows of these two to those of 002_runs.sql, and drops them.
alter table runs rename to runs_1;
alter table publications rename to publications_1;

alter table steps add column time text not null default '';

-- What the gates remember of a reading. The last two hold JSON that only the gates read.
alter table extracts add column complaints_json text not null default '[]';
alter table extracts add column senders_json text not null default '[]';
alter table extracts add column past text not null default '';
alter table extracts add column profile text not null default '';
alter table extracts add column days text not null default '';
create index extracts_with_days on extracts (source, series, date) where days <> '';

-- An acceptance covers the complaints that were shown. Until now those could only be of the counts.
alter table acceptances add column complaints_json text not null default '[]';
update extracts set complaints_json = '[["row count","rows",' || row_count || ',""]'
    || coalesce(',["row count","own rows",' || period_rows || ',""]', '') || ']'
where verdict in ('wrong count', 'accepted', 'new normal');
update acceptances set complaints_json = coalesce(
    (
        select max(complaints_json) from extracts
        where source = acceptances.source and date = acceptances.date and row_count = acceptances.row_count
        and complaints_json <> '[]'
    ),
    '[["row count","rows",' || row_count || ',""]]'
);

create index steps_that_stopped on steps (report, date) where outcome <> 'ok' and kind <> 'look';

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

-- A dropped file's place in the order of arrival, where its file system keeps no change time.
alter table sightings add column rank double precision;
