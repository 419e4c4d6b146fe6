-- How many of an operation's submits have yet to fetch its result.
ALTER TABLE ns_operations ADD COLUMN unfetched INTEGER NOT NULL DEFAULT 1;
