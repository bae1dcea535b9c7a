import { byId, collapsed, element, factList, formatCount } from './dom.js';
import { codeBlock, markdown, plainText } from './markdown.js';

const PAIR_OUTCOMES = {
  assistant: "The assistant's reply won in both orders",
  rival: "The rival's reply won in both orders",
  tie: 'A tie, so this is no preference pair',
  flip: "The order flipped the judge's choice, so this is no preference pair",
};

/** Indents JSON. Numbers keep their digits, since parsing would round a long order number. */
export function indentedJson(text) {
  if (byId('raw').checked) return text;
  try {
    const keepDigits = (_, value, { source }) => (typeof value === 'number' ? JSON.rawJSON(source) : value);
    const value = JSON.parse(text, keepDigits);
    const oneLine = JSON.stringify(value);
    return oneLine.length <= 80 ? text : JSON.stringify(value, null, 2);
  } catch {
    return text;
  }
}

function textOf(role, content) {
  if (role === 'tool') return codeBlock(indentedJson(content));
  // People paste code without fences, and Markdown would take away its indentation.
  const isMarkdown = role === 'assistant' || content.includes('```');
  return isMarkdown && !byId('raw').checked ? markdown(content) : plainText(content);
}

function bodyOf(role, { content, reasoningText, toolCalls = [] }) {
  const call = ({ name, arguments: json }) =>
    element('div', { className: 'call' }, 'Calls ', element('b', {}, name), codeBlock(indentedJson(json)));
  return [
    reasoningText && collapsed('Reasoning', plainText(reasoningText)),
    content && textOf(role, content),
    ...toolCalls.map(call),
  ];
}

/** The heading takes one line until it is clicked, since a reviewer seldom needs all of it. */
function box(className, name, origin, body) {
  const heading = element(
    'div',
    { className: 'faint origin clipped', title: origin },
    element('b', {}, name),
    ` · ${origin}`,
  );
  heading.onclick = () => heading.classList.remove('clipped');
  return element('div', { className: `message ${className}` }, heading, body);
}

function provenance(turn) {
  const tokens = [
    `${formatCount(turn.input)} in${turn.cachedInput ? ` (${formatCount(turn.cachedInput)} cached)` : ''}`,
    `${formatCount(turn.output)} out${turn.reasoning ? ` (${formatCount(turn.reasoning)} reasoning)` : ''}`,
  ];
  return [
    turn.simulated ? 'simulator' : turn.model || 'a real tool',
    turn.attempts > 1 && `attempt ${turn.attempts}${turn.faults?.length ? `, after ${turn.faults.join(', ')}` : ''}`,
    `endpoint ${turn.endpoint}`,
    `${new Date(turn.at).toISOString().slice(0, 19).replace('T', ' ')} UTC`,
    `${(turn.ms / 1000).toFixed(1)} s`,
    ...(turn.model ? tokens : []),
    turn.done && 'done',
  ]
    .filter(Boolean)
    .join(' · ');
}

const speakerOf = ({ role, name }) => (role === 'tool' && name ? `result of ${name}` : role);

/** A message that came from the job or the source, and that no model in this run wrote. */
export function givenMessage(message, origin) {
  return box(`${message.role} given`, speakerOf(message), origin, bodyOf(message.role, message));
}

export function generatedMessage(turn) {
  return turn.comparison ? pairOf(turn) : box(turn.role, speakerOf(turn), provenance(turn), bodyOf(turn.role, turn));
}

/** The assistant's reply is always on the left, whichever won. */
function pairOf(turn) {
  const { outcome, reasons, other } = turn.comparison;
  const [keptBy, otherBy] = outcome === 'rival' ? ['rival', 'assistant'] : ['assistant', 'rival'];
  const isDecided = outcome === keptBy;
  const keptName = `${keptBy}, ${isDecided ? 'chosen' : 'continued with'}`;
  const sides = [
    box(isDecided ? 'assistant chosen' : 'assistant', keptName, provenance(turn), bodyOf('assistant', turn)),
    box('assistant', `${otherBy}, ${isDecided ? 'rejected' : 'not used'}`, other.model, bodyOf('assistant', other)),
  ];
  const judged = factList([
    ["Assistant's first", reasons[0]],
    ["Rival's first", reasons[1]],
  ]);
  return element(
    'div',
    { className: 'pair' },
    element('div', { className: 'sides' }, outcome === 'rival' ? sides.toReversed() : sides),
    collapsed(PAIR_OUTCOMES[outcome], judged),
  );
}
