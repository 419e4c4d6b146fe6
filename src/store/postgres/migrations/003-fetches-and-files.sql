-- Adds what keepAfterFetch and the clean-up of files need. It locks "staged", then "operations", then "notes".
-- "staged" is first because a caller's open transaction holds it, and needs the other tables to commit.
LOCK TABLE staged;
-- How many of the operation's submits have yet to fetch the result.
ALTER TABLE operations ADD unfetched int NOT NULL DEFAULT 1;
ALTER TYPE submission ADD ATTRIBUTE awaits_fetch boolean;
ALTER TYPE settlement ADD ATTRIBUTE has_files boolean;
-- Status records about files and schedules have to outlast a crash.
ALTER TABLE notes SET LOGGED;
-- Version 2's judge, foresee, let_in, do_due, follow and note_run_time now have other names. They are left for a later
-- migration to drop, since a call that began before this one commits may still need them.
DROP FUNCTION IF EXISTS write, join_line;
