import { LIST_WINDOW } from '../../store.js';
import { ENTRY } from './define.js';
import { LIVE_LEASE, RECORD } from './reads.js';

/** The next `LIST_WINDOW` numbers, from the narrowest index that holds every match. */
function windowOf(beyond: '<' | '>', direction: 'DESC' | 'ASC'): string {
  // Ordering by both columns, with no equality on the first, leaves the planner one index that needs no sort.
  const along = (column: string, partial: string): string => `ARRAY(
    SELECT seq FROM operations WHERE ${partial} AND (${column}, seq) ${beyond} (_${column}, _cursor)
      AND ${column} BETWEEN _${column} AND _${column} ORDER BY ${column} ${direction}, seq ${direction} LIMIT ${LIST_WINDOW})`;
  const all = (table: string): string =>
    `ARRAY(SELECT seq FROM ${table} WHERE seq ${beyond} _cursor ORDER BY seq ${direction} LIMIT ${LIST_WINDOW})`;
  return `CASE
    WHEN _status = 'running' THEN ${all('leases')}
    WHEN _status <> 'succeeded' THEN ${along('status', 'result IS NULL')}
    WHEN _tenant <> 'default' AND _code IS NULL THEN ${along('tenant', "tenant <> 'default'")}
    WHEN _task IS NOT NULL THEN ${along('task', "task <> ''")}
    ELSE ${all('operations')} END`;
}

export const LIST: string = `
CREATE OR REPLACE FUNCTION list_operations(_tenant text, _task text, _status text, _code text, _limit int, _cursor bigint,
  _oldest_first boolean) RETURNS json LANGUAGE plpgsql STABLE ${ENTRY} AS $$
DECLARE
  _window bigint[]; _seqs bigint[]; _records json[];
BEGIN
  IF _oldest_first THEN _window := ${windowOf('>', 'ASC')}; ELSE _window := ${windowOf('<', 'DESC')}; END IF;
  SELECT array_agg(seq), coalesce(array_agg(shown), '{}') INTO _seqs, _records FROM (
    SELECT o.seq, to_json(r) AS shown FROM unnest(_window) next, operation(next) o ${LIVE_LEASE}, LATERAL (SELECT ${RECORD}) r
    WHERE (_tenant IS NULL OR o.tenant = _tenant) AND (_task IS NULL OR o.task = _task)
      AND (_status IS NULL OR r.status = _status) AND (_code IS NULL OR o.code = _code)
    LIMIT _limit + 1) matches;
  RETURN json_build_object('operations', _records[:_limit],
    'next', (CASE WHEN cardinality(_seqs) > _limit THEN _seqs[_limit] ELSE _window[${LIST_WINDOW}] END)::text);
END $$;
`;
