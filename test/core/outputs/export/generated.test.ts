import assert from 'node:assert/strict';
import { before, describe, it } from 'mocha';
import { RESERVED_COLUMNS } from '../../../../core/outputs/export/column-names.ts';
import { chat, combinedFolder } from '../../../support/combined-folder.ts';
import { generatedFolder } from '../../../support/generated-folder.ts';
import { exported, refused, reply, system } from './exported.ts';

const user = (content) => ({ role: 'user', content });
const verdict = (grounded) => ({
  rubric: 'r1',
  model: 'judge',
  simulated: false,
  reason: `It earns ${grounded}.`,
  scores: [
    { name: 'polite', score: 5 },
    { name: 'grounded', score: grounded },
  ],
});
const compared = (content, outcome, other) => ({
  ...reply(content),
  comparison: { outcome, reasons: ['First.', 'Second.'], other: { model: 'other-model', ...other } },
});

describe('exporting judged conversations', () => {
  let folder;
  before(async () => {
    const conversations = [5, 2, 4, 5].map((score, n) => ({
      prompt: `Article ${n}`,
      history: [],
      turns: [user(`Opening ${n}?`), { ...reply('Answer.'), faults: ['loop'] }],
      verdict: verdict(score),
      kept: [n === 0 ? 'open' : 'closed', `Plan ${n}`, 'kept', `x${n}`],
    }));
    const job = {
      prompts: { source: 'help', use: 'brief', keep: ['status', 'Price "plan"', 'grounded', '_row'] },
      judge: { criteria: { grounded: 'It agrees with the article.', polite: 'It is polite.' } },
      target: 2,
    };
    folder = await generatedFolder(conversations, { job, run: { rubric: 'r1' } });
  });

  it('leaves low scores and rows past the target out of every format but debug', async () => {
    for (const format of ['sft', 'unified']) {
      const { rows, leftOut } = await exported([folder], format);
      assert.deepEqual(
        rows.map((row) => row.messages),
        [chat('Opening 0?', 'Answer.'), chat('Opening 2?', 'Answer.')],
      );
      assert.deepEqual(Object.values(leftOut), [1, 1]);
    }
    const { rows } = await exported([folder], 'debug');
    assert.deepEqual(
      rows.map((row) => row.withheld),
      [null, 'low_score', null, 'over_target'],
    );
    const { brief, grounded, kept_status: status, calls } = rows[1];
    assert.deepEqual(
      [brief, grounded, status, rows[1].verdict, calls[1].faults],
      ['Article 1', 2, 'closed', verdict(2), ['loop']],
    );
    assert.deepEqual(
      Object.keys(rows[1]).filter((name) => !RESERVED_COLUMNS.includes(name)),
      ['grounded', 'polite', 'kept_status', 'Price "plan"', 'kept_grounded', 'kept__row'],
    );
  });

  it('--where has each score and kept column, and refuses a name that could mean two things', async () => {
    const combined = await combinedFolder({ 'oasst1/train': [{ messages: chat('Plain?', 'Yes.') }] });
    const where = async (condition) => (await exported([combined, folder], 'sft', { where: condition })).prompts;
    assert.deepEqual(await where('grounded = 5'), ['Opening 0?']);
    assert.deepEqual(await where('coalesce(grounded, 4) = 4 AND NOT refusal'), ['Plain?', 'Opening 2?']);
    assert.deepEqual(await where(`"price ""plan""" = 'Plan 2' AND prompt = 'Article 2'`), ['Opening 2?']);
    assert.deepEqual(await where(`kept_status = 'open' AND colloquy.status = 'done'`), ['Opening 0?']);
    await refused(where(`Status = 'open'`), /Write kept_status for the first, or colloquy\.status/);
    await refused(where('helpful = 5'), /The columns are: .*grounded, polite/);
  });

  it('puts a log before the turns that continue it, and starts a training row at the user', async () => {
    const history = chat('Hi', 'Hello.', 'My order?', 'Which one?');
    const logs = await generatedFolder(
      [
        {
          prompt: 'Hi',
          history: [reply('Welcome!'), ...history],
          assistantSystem: 'Help.',
          turns: [user('The red one.'), reply('Found it.')],
        },
      ],
      { job: { prompts: { source: 'logs.jsonl', use: 'history' } } },
    );
    const messages = [system('Help.'), ...history, ...chat('The red one.', 'Found it.')];
    assert.deepEqual((await exported([logs], 'sft')).rows, [{ messages }]);
    const [row] = (await exported([logs], 'unified')).rows;
    assert.deepEqual([row.messages, row.num_turns], [messages.toSpliced(1, 0, reply('Welcome!')), 8]);
  });
});

describe("exporting a rival's comparisons as pairs", () => {
  const job = { roles: { rival: { model: 'rival-model' } } };

  it('gives one pair for each decided turn, on the messages before it', async () => {
    const turns = [
      compared('A1', 'assistant', { content: 'R1' }),
      user('Two?'),
      compared('A2', 'tie', { content: 'R2' }),
      user('Three?'),
      compared('A3', 'flip', { content: 'R3' }),
      user('Four?'),
      compared('R4', 'rival', { content: 'A4', reasoningText: 'Hmm.' }),
      user('Bye.'),
    ];
    const folder = await generatedFolder(
      [{ prompt: 'One?', assistantSystem: 'Help.', turns }, {}, { promptId: 'bad', turns: turns.slice(0, 1) }],
      { job: { ...job, release: { exclude: ['bad'] } } },
    );
    const { rows, leftOut } = await exported([folder], 'dpo');
    assert.deepEqual(rows, [
      { prompt: [system('Help.'), user('One?')], chosen: [reply('A1')], rejected: [reply('R1')] },
      {
        prompt: [system('Help.'), ...chat('One?', 'A1', 'Two?', 'A2', 'Three?', 'A3', 'Four?')],
        chosen: [reply('R4')],
        rejected: [reply('A4')],
      },
    ]);
    assert.deepEqual(leftOut, { 'a pair with no winner': 2, 'not a pair': 1, 'listed in release.exclude': 1 });

    const byRival = await exported([folder], 'dpo', { where: `model = 'rival-model'`, reasoning: 'thinking' });
    assert.deepEqual(
      byRival.rows.map((row) => row.rejected),
      [[{ ...reply('A4'), thinking: 'Hmm.' }]],
    );
    const [debug, uncompared] = (await exported([folder], 'debug')).rows;
    assert.deepEqual([debug.model, uncompared.model], [null, 'test-model']);
    assert.deepEqual(debug.comparisons[3], {
      call_index: 6,
      outcome: 'rival',
      reasons: ['First.', 'Second.'],
      other: { model: 'other-model', content: 'A4', tool_calls: null, reasoning_content: 'Hmm.' },
    });
  });

  it('pairs a tool call with an answer, and the replies to a result, but not two equal calls', async () => {
    const calls = (id) => [{ id, name: 'look', arguments: '{"n": 1}' }];
    const result = { role: 'tool', content: 'Seen.', toolCallId: 'a', name: 'look' };
    const loop = (other) => [{ ...compared('', 'assistant', other), toolCalls: calls('a') }, result];
    const folder = await generatedFolder(
      [
        { prompt: 'Look?', turns: [...loop({ content: 'A guess.' }), compared('Good.', 'rival', { content: 'Bad.' })] },
        { turns: [...loop({ content: '', toolCalls: calls('b') }), reply('Good.')] },
      ].map((conversation) => ({ ...conversation, tools: '[]' })),
      { job: { ...job, tools: { source: 'tools.json' } } },
    );
    const { rows, leftOut } = await exported([folder], 'dpo');
    const call = {
      ...reply(''),
      tool_calls: [{ id: 'a', type: 'function', function: { name: 'look', arguments: { n: 1 } } }],
    };
    assert.deepEqual(rows, [
      { prompt: [user('Look?')], chosen: [call], rejected: [reply('A guess.')], tools: '[]' },
      {
        prompt: [user('Look?'), call, { role: 'tool', content: 'Seen.', tool_call_id: 'a', name: 'look' }],
        chosen: [reply('Good.')],
        rejected: [reply('Bad.')],
        tools: '[]',
      },
    ]);
    assert.deepEqual(leftOut, { 'both sides the same': 1 });
  });

  it('loses and repeats no pair when long conversations are divided among temporary files', async () => {
    const turnsOf = (n) =>
      [0, 1, 2, 3, 4, 5].flatMap((at) => [compared(`${n}.${at}`, 'rival', { content: 'x' }), user('?')]);
    const conversations = [0, 1, 2].map((n) => ({ assistantSystem: 'a'.repeat(3e6), turns: turnsOf(n) }));
    const { rows } = await exported([await generatedFolder(conversations, { job })], 'dpo', { system: 'none' });
    assert.deepEqual(
      rows.map((row) => row.chosen[0].content),
      conversations.flatMap(({ turns }) => turns.filter((turn) => turn.comparison).map((turn) => turn.content)),
    );
  });

  it('keeps all the pairs of a brief on one side of the holdout, in order', async () => {
    const conversations = Array.from({ length: 1200 }, (_, n) => ({
      prompt: `Brief ${n % 40}`,
      history: [],
      turns: [0, 1].flatMap((at) => [user(`${n}?`), compared(`${2 * n + at}`, 'assistant', { content: `${n % 40}!` })]),
    }));
    const folder = await generatedFolder(conversations, { job: { ...job, prompts: { source: 'a', use: 'brief' } } });
    const { rows, held } = await exported([folder], 'dpo', { holdout: '25%' });
    const [trained, heldOut] = [rows, held].map((side) => new Set(side.map((row) => row.rejected[0].content)));
    assert.deepEqual([rows.length + held.length, trained.size + heldOut.size], [2400, 40]);
    assert.ok(heldOut.size > 0);
    const numbers = rows.map((row) => Number(row.chosen[0].content));
    assert.deepEqual(
      numbers,
      numbers.toSorted((a, b) => a - b),
    );
  });
});
