import { data } from './data.js';
import { element } from './dom.js';

/** Removes case and accents. Upper case is used because, unlike lower case, it does not depend on the next letter. */
const fold = (text) =>
  text
    .normalize('NFKD')
    .replace(/[\p{M}&&\p{Diacritic}]/gv, '')
    .replaceAll('’', "'")
    .toUpperCase();

/** The words of a query, which may match in any order. Words in double quotes stay together. */
export function searchTerms(query) {
  const terms = [...query.matchAll(/["“]([^"”]+)["”]|[^\s"“”]+/g)];
  return terms.map(([word, phrase]) => fold(phrase ?? word)).filter((term) => term.trim());
}

function textsOfMessage({ content, reasoningText, toolCalls = [], comparison }) {
  const calls = toolCalls.flatMap((call) => [call.name, call.arguments]);
  return [
    content,
    reasoningText,
    ...calls,
    ...(comparison ? [...comparison.reasons, ...textsOfMessage(comparison.other)] : []),
  ];
}

const foldedTexts = new Map();

export function containsAll(conversation, terms) {
  if (terms.length === 0) return true;
  if (!foldedTexts.has(conversation)) {
    const { promptId, personaId, profile, prompt, failure, reason, kept, sourceMessages, turns } = conversation;
    const about = [data.workflowIdPrefix + promptId, personaId, profile, prompt, failure?.kind, failure?.cause, reason];
    const texts = [...about, ...(kept ?? []), ...[...sourceMessages, ...turns].flatMap(textsOfMessage)];
    foldedTexts.set(conversation, fold(texts.join('\n')));
  }
  return terms.every((term) => foldedTexts.get(conversation).includes(term));
}

/** Where `pattern` matches the folded text, as ranges of the text as it was written. */
function matchRanges(text, pattern) {
  let folded = '';
  const origins = [];
  for (const { 0: character, index } of text.matchAll(/./gsu)) {
    folded += fold(character);
    while (origins.length < folded.length) origins.push(index);
  }
  origins.push(text.length);
  return [...folded.matchAll(pattern)].map(({ 0: match, index }) => [origins[index], origins[index + match.length]]);
}

/** Marks every match under `root`, and opens any collapsed part that has one. */
export function highlight(root, terms) {
  if (terms.length === 0) return root;
  const longestFirst = terms.toSorted((a, b) => b.length - a.length);
  const pattern = new RegExp(longestFirst.map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|'), 'g');
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes.filter(({ data: text }) => fold(text).search(pattern) >= 0)) {
    if (node.parentElement.closest('summary, dt, .origin')) continue;
    node.parentElement.closest('details')?.setAttribute('open', '');
    for (const [start, end] of matchRanges(node.data, pattern).toReversed()) {
      node.splitText(end);
      const match = node.splitText(start);
      match.replaceWith(element('mark', {}, match.data));
    }
  }
  return root;
}
