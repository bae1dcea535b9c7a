import { data, marksByName } from './data.js';
import { collapsed, element, factList } from './dom.js';
import { codeBlock, plainText } from './markdown.js';
import { generatedMessage, givenMessage, indentedJson } from './message.js';

const chip = (kind, title, text) => element('span', { className: `chip ${kind}`, title }, text);

/** A conversation's scores and marks. */
export function chipsOf({ scores, marks }) {
  const scoreChips = scores.map((score, index) => {
    const { name, minScore } = data.criteria[index];
    return chip(score < minScore ? 'score low' : 'score', `Passes from ${minScore}`, `${name} ${score}`);
  });
  const markChips = marks.map((name) => {
    const { label, isProblem } = marksByName.get(name);
    return chip(isProblem ? 'problem' : '', label, name);
  });
  return element('span', { className: 'chips' }, scoreChips, markChips);
}

function summaryOf(conversation) {
  const { failure, reason, judge, marks, kept } = conversation;
  const problems = marks.map((name) => marksByName.get(name)).filter(({ isProblem }) => isProblem);
  return factList([
    ["Judge's reason", reason && element('span', { title: judge }, reason)],
    ['Failure', failure && `${failure.kind}: ${failure.cause}`],
    ['Flags', problems.map(({ label }) => label).join('; ')],
    ['Near-duplicate of', conversation.duplicateOf],
    ...data.keptColumns.map((column, index) => [column, kept?.[index]]),
  ]);
}

function backgroundOf(conversation) {
  const { promptId, tools } = conversation;
  const facts = factList([
    ['Persona', conversation.profile],
    ['Persona id', conversation.personaId],
    ["Persona's instructions", conversation.personaSystem],
    ['Ended', conversation.endReason],
    ['Judge', conversation.judge],
    ['Prompt id', promptId],
    ['Workflow id', data.workflowIdPrefix + promptId],
    ['Run id', conversation.execution],
  ]);
  return [collapsed('Persona and ids', facts), tools && collapsed('Tools offered', codeBlock(indentedJson(tools)))];
}

/** A brief or a system prompt can be a whole document, which would push the conversation out of sight. */
function instruction(title, text) {
  return Object.assign(collapsed(title, plainText(text)), { className: 'instruction', open: text.length <= 400 });
}

export function conversationView(conversation) {
  const { prompt, assistantSystem, sourceMessages, turns } = conversation;
  const origin = data.promptUse === 'history' ? 'from the source log' : 'the opening prompt, from the source';
  return element(
    'div',
    {},
    chipsOf(conversation),
    summaryOf(conversation),
    backgroundOf(conversation),
    data.promptUse === 'brief' && instruction('Brief, given to the persona', prompt),
    assistantSystem && instruction("The assistant's system prompt", assistantSystem),
    sourceMessages.map((message) => givenMessage(message, origin)),
    turns.map(generatedMessage),
  );
}
