/** Checks that a result's file is served while its operation exists, and that no other file is served or left. */
import { groupBy, type Rule, violation } from './evidence.js';

export const onlyWinnersAreServed: Rule = function* (evidence) {
  for (const { id, attempt, status, text, sent } of evidence.all('download')) {
    const { kept, seen = [] } = evidence.operations.get(id) ?? {};
    // If the operation has since been removed, an earlier response shows which attempt succeeded.
    const winner = (kept ?? seen.find(({ result, at }) => result && at <= sent))?.result?.attempt;
    const removed = seen.some(({ state, at }) => state === 'gone' && at <= sent);
    if (status !== 200) {
      if (kept && attempt === winner) yield violation('lost', id, `has a file that was answered ${status}`);
    } else if (attempt !== winner || removed) {
      yield violation('invented', id, `served the file of attempt ${attempt}, which is not its result's`);
    } else if (text !== `${id} ${attempt}`) {
      yield violation('invented', id, `served a file that reads "${text}"`);
    }
  }
};

export const noFileIsLeft: Rule = function* (evidence) {
  for (const [id, folders] of groupBy(evidence.all('folder'), ({ name }) => name.split('.')[0] as string)) {
    const allowed = evidence.operations.get(id)?.kept?.result?.url ? 1 : 0;
    if (folders.length > allowed)
      yield violation('invented', id, `left ${folders.length - allowed} folders of files behind`);
  }
};
