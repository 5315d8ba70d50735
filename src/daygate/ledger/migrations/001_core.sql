create table format (version integer not null);
insert into format values (0);

-- How long each awaited or dropped file has looked the same.
create table sightings (
    scope text not null,
    name text not null,
    stamp text not null,
    first_seen text not null,
    unchanged_since text not null,
    primary key (scope, name)
);
