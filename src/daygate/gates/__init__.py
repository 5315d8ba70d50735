"""The three gates that every source and inbox passes, in order: schema, freshness, row count."""
