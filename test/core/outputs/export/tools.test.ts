import assert from 'node:assert/strict';
import { join } from 'node:path';
import { before, describe, it } from 'mocha';
import { chat, combinedFolder } from '../../../support/combined-folder.ts';
import { generatedFolder } from '../../../support/generated-folder.ts';
import { runPython } from '../../../support/python.ts';
import { scratch } from '../../../support/scratch.ts';
import { exported, refused, reply, system } from './exported.ts';

const TOOLS = JSON.stringify([{ type: 'function', function: { name: 'find_order', parameters: { type: 'object' } } }]);
const job = { tools: { source: 'tools.json' } };
const call = (id, written) => ({ id, name: 'find_order', arguments: written });
const calling = (...toolCalls) => ({ role: 'assistant', content: '', toolCalls });
const result = (toolCallId, content) => ({ role: 'tool', content, toolCallId, name: 'find_order' });
const closing = { role: 'user', content: 'Thanks.' };
const WRITTEN = '{\n  "id": 7, "note": null, "tags": ["é", ": 99999999999999999999"]\n}';
const lookUp = [
  { ...calling(call('c1', WRITTEN)), reasoningText: 'I need the order.' },
  result('c1', '{"state": "sent"}'),
  { ...reply('It was sent.'), toolCalls: [], reasoningText: ' ' },
  closing,
];
const LOOKED_UP = [
  { role: 'user', content: 'Where is it?' },
  {
    role: 'assistant',
    content: '',
    tool_calls: [
      {
        id: 'c1',
        type: 'function',
        function: { name: 'find_order', arguments: { id: 7, note: null, tags: ['é', ': 99999999999999999999'] } },
      },
    ],
  },
  { role: 'tool', content: '{"state": "sent"}', tool_call_id: 'c1', name: 'find_order' },
  reply('It was sent.'),
];

describe('exporting tool calls and reasoning', () => {
  let folder;
  before(async () => {
    const both = [
      { ...calling(call('a', ''), call('b', '{}')), content: 'One moment.' },
      result('a', ''),
      result('b', 'x'),
    ];
    const sameButForIds = [
      calling(call('c9', WRITTEN.replaceAll('\n', ''))),
      result('c9', lookUp[1].content),
      lookUp[2],
    ];
    const conversations = [
      { prompt: 'Where is it?', turns: lookUp },
      { prompt: 'Both?', assistantSystem: 'Be brief.', turns: [...both, reply('Done.')] },
      { prompt: 'Hello' },
      { prompt: 'Where is it?', turns: sameButForIds },
      { prompt: 'Broken?', turns: [calling(call('a', '{"id": ')), result('a', 'x'), reply('No.')] },
      {
        prompt: 'Huge?',
        turns: [calling(call('a', `{"id": [1, ${'9'.repeat(20)}]}`)), result('a', 'x'), reply('No.')],
      },
      { prompt: 'Unanswered call?', turns: [calling(call('a', '{}')), closing, reply('No.')] },
    ];
    folder = await generatedFolder(
      conversations.map((conversation) => ({ ...conversation, tools: TOOLS })),
      { job },
    );
  });

  it("sft writes TRL's tool format, beside rows that have no tools", async () => {
    const combined = await combinedFolder({ 'oasst1/train': [{ messages: chat('Plain?', 'Yes.') }] });
    const { rows, leftOut } = await exported([folder, combined], 'sft');
    assert.deepEqual(rows[0], { messages: LOOKED_UP, tools: TOOLS });
    assert.deepEqual(
      rows[1].messages[2].tool_calls.map((each) => each.function.arguments),
      [{}, {}],
    );
    assert.deepEqual(rows.slice(2), [
      { messages: chat('Hello', 'Answer number 2.'), tools: TOOLS },
      { messages: chat('Plain?', 'Yes.'), tools: null },
    ]);
    assert.deepEqual(leftOut, {
      'an exact duplicate': 1,
      'tool arguments that are not a JSON object': 1,
      'a tool argument too large for 64 bits': 1,
      'roles that do not alternate': 1,
    });
    const { prompts } = await exported([folder, combined], 'sft', { where: 'NOT parallel_calls' });
    assert.deepEqual(prompts, ['Where is it?', 'Hello', 'Plain?']);
  });

  it('--reasoning adds a key or think tags, only where there is reasoning', async () => {
    const first = async (reasoning) => (await exported([folder], 'sft', { reasoning })).rows[0].messages;
    assert.deepEqual(await first('thinking'), LOOKED_UP.with(1, { ...LOOKED_UP[1], thinking: 'I need the order.' }));
    const content = '<think>\nI need the order.\n</think>\n\n';
    assert.deepEqual(await first('think'), LOOKED_UP.with(1, { ...LOOKED_UP[1], content }));

    const plain = await generatedFolder([{ prompt: 'Sum?', turns: [{ content: '4', reasoningText: '2 + 2' }] }, {}]);
    const rowOf = async (reasoning) => (await exported([plain], 'sft', { reasoning })).rows[0];
    assert.deepEqual(await rowOf(undefined), { messages: chat('Sum?', '4') });
    assert.deepEqual(await rowOf('think'), { messages: chat('Sum?', '<think>\n2 + 2\n</think>\n\n4') });
    assert.deepEqual((await rowOf('reasoning_content')).messages[1], { ...reply('4'), reasoning_content: '2 + 2' });
    const { warnings } = await exported([plain], 'sft', { reasoning: 'think', where: `prompt <> 'Sum?'` });
    assert.match(warnings[0], /No exported row has reasoning/);
    await refused(exported([plain], 'sft', { reasoning: 'content' }), /has that key already/);
    await refused(exported([plain], 'unified', { reasoning: 'think' }), /sft and dpo/);
  });

  it('unified keeps the text and says what it leaves out, and debug keeps everything', async () => {
    const { rows, warnings } = await exported([folder], 'unified');
    assert.deepEqual([rows[0].messages, rows[0].num_turns], [chat('Where is it?', 'It was sent.', 'Thanks.'), 3]);
    assert.deepEqual(rows[1].messages, [system('Be brief.'), ...chat('Both?', 'One moment.'), reply('Done.')]);
    assert.equal(Object.keys(rows[0]).length, 16);
    assert.match(warnings.join('\n'), /reasoning, which 1 row had.*tool calls and results, which 6 rows had/s);

    const debug = (await exported([folder], 'debug')).rows;
    assert.deepEqual(debug[0].transcript[1], { ...LOOKED_UP[1], reasoning_content: 'I need the order.' });
    assert.deepEqual([debug[0].tools, debug[0].calls[0].reasoning_content], [TOOLS, 'I need the order.']);
    assert.equal(debug[4].transcript[1].tool_calls[0].function.arguments, '{"id": ');
  });

  it('warns of a JSON line that is too long for datasets', async () => {
    const long = await generatedFolder([{ turns: ['a'.repeat(1.1e6)] }]);
    assert.match((await exported([long], 'sft')).warnings[0], /1 row may be over 1 MB/);
  });

  it('datasets loads files whose only tool call would come after the first 10 MB, and adds no key', async () => {
    const long = Array.from({ length: 22 }, (_, n) => ({ messages: chat(`Long ${n}?`, 'a'.repeat(5e5)) }));
    const combined = await combinedFolder({ 'oasst1/train': long });
    const home = scratch();
    const files = { 'a.jsonl': {}, 'b.parquet': {}, 'c.jsonl.gz': { rows: 23 }, 'd.parquet': { rows: 23 } };
    for (const [name, options] of Object.entries(files)) {
      const where = `prompt LIKE 'Long%' OR prompt LIKE 'Where%'`;
      await exported([combined, folder], 'sft', { out: join(home, name), where, ...options });
    }
    const program = `
import datasets, json, sys
def load(name):
    kind = 'parquet' if name.endswith('parquet') else 'json'
    rows = list(datasets.load_dataset(kind, data_files=sys.argv[1] + '/' + name, split='train', cache_dir=sys.argv[1]))
    return [len(rows), [row for row in rows if row['tools']], sorted({key for row in rows for key in row['messages'][-1]})]
print(json.dumps([load(name) for name in sys.argv[2:]]))`;
    for (const loaded of runPython(program, [home, ...Object.keys(files)])) {
      assert.deepEqual(loaded, [23, [{ messages: LOOKED_UP, tools: TOOLS }], ['content', 'role']]);
    }
  });
});
