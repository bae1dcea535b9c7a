import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, it } from 'mocha';
import { chat, combinedFolder } from '../../../support/combined-folder.ts';
import { generatedFolder } from '../../../support/generated-folder.ts';
import { jsonLines, scratch } from '../../../support/scratch.ts';
import { exported, refused, reply, system } from './exported.ts';

const said = (...pairs) => pairs.map(([from, value]) => ({ from, value }));
const fileOf = (name, content) => join(scratch({ [name]: content }), name);

describe("exporting a user's own chat file", () => {
  const weather = { name: 'weather', parameters: { type: 'object' } };
  const logs = () =>
    fileOf(
      'logs.jsonl',
      jsonLines([
        {
          conversations: said(
            ['system', 'Help.'],
            ['gpt', 'Welcome!'],
            ['human', 'Hi'],
            ['gpt', 'I cannot help with that.'],
          ),
        },
        { conversations: [] },
        {
          conversations: said(
            ['human', 'Rain?'],
            ['function_call', '{"name": "weather", "arguments": {"town": "Ely"}}'],
          ),
          tools: JSON.stringify([weather]),
        },
      ]),
    );

  it('converts it, with its tool calls, and filters it like any other input', async () => {
    const { rows, leftOut } = await exported([logs()], 'sft');
    const call = { id: 'call00001', type: 'function', function: { name: 'weather', arguments: { town: 'Ely' } } };
    assert.deepEqual(rows, [
      { messages: [system('Help.'), ...chat('Hi', 'I cannot help with that.')], tools: null },
      {
        messages: chat('Rain?', { ...reply(''), tool_calls: [call] }),
        tools: JSON.stringify([{ type: 'function', function: weather }]),
      },
    ]);
    assert.deepEqual(leftOut, { 'a blank row': 1 });
    assert.deepEqual((await exported([logs()], 'sft', { where: 'NOT refusal AND tool_calls = 1' })).prompts, ['Rain?']);

    const unified = await exported([logs()], 'unified');
    assert.deepEqual([unified.rows[0].source_dataset, unified.rows[0].num_turns], ['logs.jsonl', 4]);
    assert.match(unified.warnings.at(-1), /no place for tool calls and results, which 1 row had/);
    assert.deepEqual((await exported([logs()], 'debug')).rows[1].transcript[1].tool_calls, [call]);
  });

  it('mixes it with a folder under its name, and writes no tools column if no row has one', async () => {
    const own = fileOf('own.csv', 'instruction,input,output\nAdd,1 and 2,3\n');
    const { rows } = await exported([await generatedFolder([{}]), own], 'sft', { mix: 'own=50%,out=50%' });
    assert.deepEqual(
      new Set(rows),
      new Set([
        { messages: chat('Add\n\n1 and 2', '3') },
        { messages: chat('Question number 0?', 'Answer number 0.') },
      ]),
    );
  });

  it('does not take its terms for granted, or write over it', async () => {
    const path = logs();
    await refused(exported([path], 'sft', { commercial: true }), /terms of a chat file are unknown/);
    await refused(exported([path], 'sft', { out: path }), /holds chats that this export reads/);
    await refused(exported([`${path}.missing`], 'sft'), /does not exist/);
  });
});

describe('export --decontaminate', () => {
  const LONG = 'A train leaves Ely at noon going forty miles an hour. When does it reach the coast?';

  it('searches every user turn on both sides, for prompts from files of any shape', async () => {
    const generated = await generatedFolder([
      { prompt: 'Hello', turns: ['Hi.', `Homework: ${LONG.toUpperCase().replace('COAST', 'SEA')}`, 'At two.'] },
      { prompt: 'Set me a problem', turns: [LONG] },
      { prompt: '请告诉我长江有多长，谢谢' },
    ]);
    const combined = await combinedFolder({
      'hh_rlhf/train': [
        { messages: chat('Pair?', 'A'), messages_b: chat('Pair?', 'B', 'Now make it rhyme!', 'C'), winner: 'a' },
        { messages: chat('Make it rhyme', 'No.') },
      ],
    });
    const decontaminate = [
      fileOf('test.csv', `question,answer\n${LONG},2\n长江有多长？,6300\n`),
      fileOf('bench.jsonl', jsonLines([{ turns: ['Write a limerick', 'Now make it rhyme.'] }])),
    ];
    const { prompts, leftOut } = await exported([generated, combined], 'sft', { decontaminate });
    assert.deepEqual(
      [prompts, leftOut],
      [['Set me a problem', 'Make it rhyme'], { 'overlaps an evaluation prompt': 3 }],
    );
  });

  it('runs before rows are drawn, and names a prompt that removes many', async () => {
    const folder = await generatedFolder(
      Array.from({ length: 24 }, (_, n) => (n % 2 ? { turns: ['Only this.'] } : {})),
    );
    const decontaminate = fileOf('evals.txt', 'Something else\nThat settles it\n');
    const { rows, warnings } = await exported([folder], 'sft', { decontaminate, rows: 12 });
    assert.deepEqual(new Set(rows.map(({ messages }) => messages[1].content)), new Set(['Only this.']));
    assert.deepEqual(warnings, ['One evaluation prompt removed 12 rows: "That settles it".']);
  });

  it('refuses a file that is missing, has no prompts, or would be written over', async () => {
    const folder = await generatedFolder([{}]);
    const [empty, evals] = [fileOf('a.csv', 'prompt\n \n'), fileOf('a.jsonl', '{"prompt": "x"}\n')];
    await refused(exported([folder], 'sft', { decontaminate: `${empty}.gone` }), /a\.csv\.gone/);
    await refused(exported([folder], 'sft', { decontaminate: empty }), /a\.csv/);
    await refused(exported([folder], 'sft', { decontaminate: evals, out: evals }), /holds evaluation prompts/);
  });
});
