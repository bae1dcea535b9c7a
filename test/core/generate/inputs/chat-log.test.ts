import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { readLog } from '../../../../core/generate/inputs/chat-log.ts';
import { assertRefused, readInputs, sha256 } from '../../../support/inputs.ts';
import { jsonLines } from '../../../support/scratch.ts';

const say = (role, content, rest = {}) => ({ role, content, ...rest });
const shareGpt = (...turns) => turns.map(([from, value]) => ({ from, value }));
const fromLogs = (logs) =>
  readInputs(
    { 'p.jsonl': jsonLines(logs.map((messages) => ({ prompt: 'x', messages }))) },
    { prompts: { use: 'history' } },
  );

const tide = (port) => ({ name: 'tide', arguments: { port } });
const call = (id, port) => ({ id, name: 'tide', arguments: JSON.stringify({ port }) });
const result = (toolCallId, content) => ({ role: 'tool', content, toolCallId, name: 'tide' });
const [A, B] = ['call00001', 'call00002'];

describe('chat logs', () => {
  const expected = [
    say('user', 'Tides?'),
    say('assistant', '', { toolCalls: [call(A, 'Hull'), call(B, 'Cork')], reasoningText: 'Look up.' }),
    result(A, 'low'),
    result(B, 'high'),
    say('assistant', 'Low and high.'),
  ];
  const tagged = (tag, ...texts) => texts.map((text) => `<${tag}>\n${text}\n</${tag}>`).join('\n');
  const notations = {
    OpenAI: [
      say('user', 'Tides?'),
      say('assistant', null, {
        reasoning_content: 'Look up.',
        tool_calls: [
          { id: A, function: tide('Hull') },
          { id: B, function: tide('Cork') },
        ],
      }),
      say('tool', 'low', { tool_call_id: A }),
      say('tool', [{ type: 'text', text: 'high' }], { tool_call_id: B }),
      say('assistant', 'Low and high.', { tool_calls: null }),
    ],
    ShareGPT: shareGpt(
      ['human', 'Tides?'],
      ['gpt', '<think>Look up.</think>'],
      ['function_call', JSON.stringify([tide('Hull'), tide('Cork')])],
      ['observation', '["low", "high"]'],
      ['gpt', 'Low and high.'],
    ),
    Hermes: shareGpt(
      ['human', 'Tides?'],
      [
        'gpt',
        `<think>\nLook up.\n</think>\n${tagged('tool_call', JSON.stringify(tide('Hull')), JSON.stringify(tide('Cork')))}`,
      ],
      ['tool', tagged('tool_response', 'low', 'high')],
      ['gpt', 'Low and high.'],
    ),
    Anthropic: [
      say('user', 'Tides?'),
      say('assistant', [
        { type: 'thinking', thinking: 'Look up.' },
        { type: 'tool_use', id: A, name: 'tide', input: { port: 'Hull' } },
        { type: 'tool_use', id: B, name: 'tide', input: { port: 'Cork' } },
      ]),
      say('user', [
        { type: 'tool_result', tool_use_id: A, content: 'low' },
        { type: 'tool_result', tool_use_id: B, content: 'high' },
      ]),
      say('assistant', [{ type: 'text', text: 'Low and high.' }]),
    ],
  };
  for (const [name, log] of Object.entries(notations)) {
    it(`reads tool calls and reasoning in ${name}'s notation`, () => assert.deepEqual(readLog(log).messages, expected));
  }

  it('keeps logs apart that open alike, and joins consecutive turns', async () => {
    const start = [say('system', 'Be kind.'), say('assistant', 'Welcome.'), say('user', 'Hi')];
    const long = [...start, say('user', 'Anyone?'), say('assistant', 'Yes.'), say('assistant', 'Go on.')];
    const { rows, prompts } = await fromLogs([long, start, long]);
    assert.deepEqual([rows.length, prompts.repeated], [2, 1]);
    assert.deepEqual([rows[0].promptId, rows[0].prompt, rows[0].system], [sha256('Hi'), 'Hi\n\nAnyone?', 'Be kind.']);
    assert.deepEqual(JSON.parse(rows[0].history), [
      start[1],
      say('user', 'Hi\n\nAnyone?'),
      say('assistant', 'Yes.\n\nGo on.'),
    ]);
  });

  it('takes plain text for a log of one message', async () => {
    const { rows } = await readInputs({ 'p.txt': 'Hi' }, { prompts: { use: 'history' } });
    assert.deepEqual(JSON.parse(rows[0].history), [say('user', 'Hi')]);
  });

  const asking = [say('user', 'Tides?'), say('assistant', '', { tool_calls: [tide('Hull')] })];
  it('lets a log end on an unanswered call', () => assert.equal(readLog(asking).messages[1].toolCalls.length, 1));

  const faults = {
    'an unknown role': [[say('user', 'Hi'), say('narrator', 'Later…')], /unknown role "narrator"\. Rename it/],
    'no user turn': [[say('assistant', 'Hello?')], /no message from a user\. Add one/],
    'an unanswered call': [[...asking, say('user', 'Well?')], /tool "tide" that has no result\. Add the result/],
    'a result with no call': [[say('user', 'Hi'), say('tool', 'low')], /answers no tool call/],
    'turns with no roles': [['Hi', 'Hello'], /does not say who wrote each/],
  };
  for (const [fault, [log, message]] of Object.entries(faults)) {
    it(`refuses ${fault}, naming the row`, () =>
      assertRefused(fromLogs([[say('user', 'Fine')], log]), new RegExp(`p\\.jsonl: in row 2, .*${message.source}`)));
  }
});
