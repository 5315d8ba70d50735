create table inboxes (
    inbox text primary key,
    version bigint not null,
    -- Says which database last caught up, and empty while it is behind.
    mirrored text not null
);

-- The declared columns and load mode that deliveries were loaded under.
create table layouts (
    id {id},
    inbox text not null,
    columns_json text not null,
    captured_json text not null,
    load_json text not null
);

create table deliveries (
    id {id},
    inbox text not null,
    file text not null,
    outcome text not null,
    rows bigint,
    reason text,
    fields_json text not null,
    first_seen text not null,
    arrived_at text not null,
    decided_at text not null,
    kept_as text,
    superseded_by bigint,
    undone_at text,
    undone_by text,
    size bigint not null,
    rank double precision,
    identity text not null,
    slot text not null,
    bytes_hash text,
    rows_hash text,
    store_key text,
    pack_key text,
    layout bigint
);
create index deliveries_by_inbox on deliveries (inbox, id);
create index deliveries_by_time on deliveries (inbox, decided_at);
create index deliveries_by_bytes on deliveries (bytes_hash);
create index deliveries_by_rows on deliveries (rows_hash);
create index deliveries_by_identity on deliveries (inbox, identity);
create index deliveries_undone on deliveries (inbox, undone_at) where undone_at is not null;
create index deliveries_by_rank on deliveries (inbox, slot, rank);
create index deliveries_standing on deliveries (inbox, outcome, slot) where superseded_by is null and undone_at is null;
create index deliveries_by_layout on deliveries (layout) where superseded_by is null and undone_at is null;

-- Files that a pass has started on. A row that outlives its pass is what the next one recovers from.
create table claims (
    inbox text not null,
    name text not null,
    first_seen text not null,
    arrived_at text not null,
    rank double precision not null,
    delivery bigint,
    primary key (inbox, name)
);

-- Why the last pass left a file waiting although it had settled.
create table holdups (
    inbox text not null,
    name text not null,
    reason text not null,
    primary key (inbox, name)
);

-- The first spelling of each captured text, so that "Leeds" and "leeds" stay one value.
create table spellings (
    inbox text not null,
    field text not null,
    folded text not null,
    spelling text not null,
    primary key (inbox, field, folded)
);
