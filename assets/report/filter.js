import { conversations, data, marksByName } from './data.js';
import { byId, element, formatCount } from './dom.js';
import { containsAll, searchTerms } from './search.js';

const UNFLAGGED = 'unflagged';

export const countOfGroups = (groups) => groups.reduce((sum, { count }) => sum + count, 0);

function hasMark({ marks }, mark) {
  if (mark === UNFLAGGED) return !marks.some((name) => marksByName.get(name).isProblem);
  return !mark || marks.includes(mark);
}

/** The score for one criterion, or the lowest if none is named. Undefined for a conversation that was not judged. */
function scoreOf({ scores }, criterion) {
  if (scores.length === 0) return undefined;
  return criterion ? scores[data.criteria.findIndex(({ name }) => name === criterion)] : Math.min(...scores);
}

/** `score` is a range such as `1-3`. */
function hasScore(item, { criterion, score }) {
  if (!score) return true;
  const [low, high] = score.split('-').map(Number);
  const value = scoreOf(item, criterion);
  return value >= low && value <= high;
}

function sorted(matches, { criterion, sort }) {
  if (!sort) return matches;
  const sign = sort === 'lowest' ? 1 : -1;
  const total = ({ scores }) => scores.reduce((sum, score) => sum + score, 0);
  const { judged = [], unjudged = [] } = Object.groupBy(matches, ({ scores }) =>
    scores.length > 0 ? 'judged' : 'unjudged',
  );
  judged.sort((a, b) => sign * (scoreOf(a, criterion) - scoreOf(b, criterion) || total(a) - total(b)));
  return [...judged, ...unjudged];
}

/**
 * What the controls select. `shown` are the matches that have their text on the page, and `otherIds` are the other
 * matches. `unknown` counts conversations that may match too, but whose text or id the page lacks.
 */
export function applyFilter(view) {
  const terms = searchTerms(view.search);
  const shown = conversations.filter(
    (item) => hasMark(item, view.mark) && hasScore(item, view) && containsAll(item, terms),
  );
  const groups = data.unsampled.filter(
    (group) => hasMark(group, view.mark) && (!group.scores || hasScore(group, view)),
  );
  const { known = [], unknown = [] } = Object.groupBy(groups, ({ ids }) =>
    ids && terms.length === 0 ? 'known' : 'unknown',
  );
  return {
    terms,
    shown: sorted(shown, view),
    otherIds: known.flatMap(({ ids }) => ids),
    unknown: countOfGroups(unknown),
  };
}

/** Offers the marks and criteria that this run has. A mark's count is over the whole run. */
export function addFilterChoices() {
  for (const { name, label } of [
    { name: '', label: 'All' },
    { name: UNFLAGGED, label: 'Not flagged' },
    ...data.marks,
  ]) {
    const matching = (items) => items.filter((item) => hasMark(item, name));
    const count = matching(conversations).length + countOfGroups(matching(data.unsampled));
    if (count > 0 || !name) byId('mark').append(element('option', { value: name }, `${label} (${formatCount(count)})`));
  }
  byId('criterion').append(...data.criteria.map(({ name }) => element('option', { value: name }, name)));
  for (const id of ['criterion', 'score', 'sort']) byId(id).hidden = data.criteria.length === 0;
}
