/** Checks that a result's or a step's file is served while its operation exists, and that no other is served or left. */
import { groupBy, type Rule, violation } from './evidence.js';
import { storedSteps } from './steps.js';

/** An upload's folder does not name its operation, so these are only counted. */
export const UPLOADS = 'uploads';
export const ownerOf = (folder: string): string =>
  folder.startsWith('upload-') ? UPLOADS : (folder.split('.')[0] as string);

export const onlyWinnersAreServed: Rule = function* (evidence) {
  const stored = storedSteps(evidence);
  for (const { id, attempt, step, status, text, sent } of evidence.all('download')) {
    const { kept, seen = [] } = evidence.operations.get(id) ?? {};
    // If the operation has since been removed, an earlier response shows which attempt succeeded.
    const { result } = kept ?? seen.find((each) => each.result && each.at <= sent) ?? {};
    const winner = step ? stored.get(`${id}/${step}`) : result?.attempt;
    const removed = seen.some(({ state, at }) => state === 'gone' && at <= sent);
    // A step can be stored though no attempt lived to be given it.
    if (step && winner === undefined) continue;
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
  const withStepFiles = new Map(
    evidence.all('file').flatMap(({ id, step }) => (step ? [[id, `${id}/${step}`] as const] : [])),
  );
  const stored = storedSteps(evidence);
  function allowedFor(owner: string): number {
    if (owner === UPLOADS)
      return evidence.all('kept').filter(({ task }) => /^(upload|raincheck\.batch)$/.test(task)).length;
    const { kept, task } = evidence.operations.get(owner) ?? {};
    // A batch keeps its list of children and its results, which two attempts may have written.
    if (kept && task === 'batch') return 2;
    // If an earlier attempt's step has a file, the attempt that succeeded also has a folder, with only a marker in it.
    if (kept && withStepFiles.has(owner))
      return kept.result && kept.result.attempt > (stored.get(withStepFiles.get(owner) as string) ?? 0) ? 2 : 1;
    return kept?.result?.url ? 1 : 0;
  }
  for (const [owner, { length }] of groupBy(evidence.all('folder'), ({ name }) => ownerOf(name))) {
    if (length > allowedFor(owner))
      yield violation('invented', owner, `left ${length - allowedFor(owner)} folders of files behind`);
  }
};
