-- One row per message and channel, written before it is sent.
create table notices (
    id {id},
    channel text not null,
    topic text not null,
    report text not null,
    date text,
    subject text not null,
    body text not null,
    attachment text,
    attachment_name text not null,
    created_at text not null,
    sent_at text,
    attempts integer not null,
    next_try text,
    error text not null,
    reached_json text not null
);
create index notices_by_run on notices (report, date);
create index notices_unsent on notices (id) where next_try is not null;
