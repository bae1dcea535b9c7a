import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { loadPrompts } from '../../../../core/generate/inputs/prompts.ts';
import { openAccess } from '../../../../core/storage/folder/file-access.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { assertRefused, readInputs, sha256 } from '../../../support/inputs.ts';
import { jsonLines, scratch } from '../../../support/scratch.ts';

const fromRows = (rows, job = {}) => readInputs({ 'p.jsonl': jsonLines(rows) }, job);
const withSystem = (system) => ({ roles: { assistant: { system } } });
const user = (content) => ({ role: 'user', content });
const reply = { role: 'assistant', content: 'Certainly.' };

describe('the shapes of prompts', () => {
  it("joins Alpaca's input and Dolly's context, and keeps the id of the first row with an instruction", async () => {
    for (const key of ['input', 'context']) {
      const inputs = ['owl', 'wren', 'owl', '', '<noinput>'];
      const { rows, texts, prompts, said } = await fromRows(
        inputs.map((text) => ({ instruction: 'Rhyme.', [key]: text })),
      );
      assert.deepEqual([texts, prompts.repeated], [['Rhyme.\n\nowl', 'Rhyme.\n\nwren', 'Rhyme.'], 2]);
      assert.equal(rows[0].promptId, sha256('Rhyme.'));
      assert.equal(rows[1].promptId, sha256([sha256('Rhyme.'), 'Rhyme.\n\nwren', '', '', '', ''].join('\x1f')));
      assert.match(said, new RegExp(`"instruction" followed by its "${key}"`));
    }
  });

  it('does not join a context that the system prompt uses', async () => {
    const { rows } = await fromRows([{ question: 'When?', context: 'At noon.' }], withSystem('Use: {{context}}'));
    assert.deepEqual([rows[0].prompt, rows[0].vars], ['When?', ['At noon.']]);
  });

  it('keeps rows apart that differ only in a template value, but not in a kept column', async () => {
    const files = { 'p.csv': 'prompt,Model,Desk\nReset it?,A1,x\nReset it?,B2,x\nReset it?,B2,y\n' };
    const { rows } = await readInputs(files, { ...withSystem('{{model}}'), prompts: { keep: ['desk'] } });
    assert.deepEqual(
      rows.map((row) => [...row.vars, ...row.extras]),
      [
        ['A1', 'x'],
        ['B2', 'x'],
      ],
    );
    assert.equal(new Set(rows.map((row) => row.promptId)).size, 2);
  });

  it("uses a row's system turn or column, unless the job sets a system prompt", async () => {
    const rows = [
      { messages: [{ role: 'system', content: 'Shout.' }, user('Hello')] },
      { system: 'Whisper.', messages: [user('Hello')] },
    ];
    assert.deepEqual(
      (await fromRows(rows)).rows.map((row) => row.system),
      ['Shout.', 'Whisper.'],
    );
    const replaced = await fromRows(rows, withSystem('Sing.'));
    assert.deepEqual(
      replaced.rows.map((row) => row.system),
      [null],
    );
    assert.match(replaced.said, /replaces the system message of 1 row/);
  });

  it('joins leading user turns under the id of the first, and says that later turns are ignored', async () => {
    const { rows, said } = await fromRows([{ messages: [user('A poem.'), user('Shorten it.'), reply, user('More.')] }]);
    assert.deepEqual([rows[0].promptId, rows[0].prompt], [sha256('A poem.'), 'A poem.\n\nShorten it.']);
    assert.match(said, /later turns are ignored \(1 row, starting with row 1 of p\.jsonl\).*prompts\.use: history/);
  });

  it('reads messages in every usual notation', async () => {
    const rows = [
      { conversations: [{ from: 'Human', value: 'a' }] },
      { messages: [user([{ type: 'text', text: 'b' }])] },
      { messages: [{ role: 'user', parts: [{ text: 'c' }] }] },
      { turns: ['d', 'later'] },
      { turns: [{ content: 'e' }] },
      [{ role: 'prompter', text: 'f' }],
      {
        prompt: `[{'role': 'user', 'content': "g's None \\U0001f642", 'name': None}\n {'role': 'gpt', 'content': 'x'}]`,
      },
      { prompt: '[{"name": "other JSON stays text"}]' },
    ];
    const expected = [...'abcdef'.split(''), "g's None 🙂", '[{"name": "other JSON stays text"}]'];
    assert.deepEqual((await fromRows(rows)).texts, expected);
  });

  it('says what it leaves out', async () => {
    const picture = user([
      { type: 'text', text: 'What is this?' },
      { type: 'image_url', image_url: { url: 'x' } },
    ]);
    const rows = [
      { messages: [picture] },
      { messages: [reply, user('Hi')], id: 1, rating: 5 },
      { prompt: '[{"role": "user", "con' },
    ];
    const { texts, said } = await fromRows(rows);
    assert.deepEqual(texts, ['Hi', '[{"role": "user", "con']);
    for (const note of [
      /image.*row 1 /,
      /before a log's first user.*row 2 /,
      /cannot be read as one.*row 3 /,
      /not used: "rating"\./,
    ]) {
      assert.match(said, note);
    }
    assert.deepEqual((await fromRows([{ prompt: 'Hi' }])).notes, []);
  });

  it('refuses a log whose user it cannot find, and a cut-off list', async () => {
    await assertRefused(fromRows([{ messages: [{ role: 'caller', content: 'Hi' }] }]), /row 1.*unknown role "caller"/);
    await assertRefused(fromRows([{ conversations: '[{"from": "human", "val' }]), /row 1.*not a whole list/);
  });

  it('does not take a column of conversation ids for the prompts', async () => {
    const files = { 'p.csv': 'Conversation,Text\nc-17,Why?\n' };
    await assertRefused(readInputs(files), /"Conversation" is not a list of messages.*prompts\.column/);
    assert.deepEqual((await readInputs(files, { prompts: { column: 'conversation' } })).texts, ['c-17']);
  });

  it('fills prompts.template, which {{prompt}} then stands for', async () => {
    const files = { 'p.csv': "Title,Body\nLeak,It's {{title}}\n,\nNoise,\n" };
    const { rows } = await readInputs(files, {
      prompts: { template: "{{title}}'s: {{body}}" },
      ...withSystem('{{prompt}}'),
    });
    const expected = ["Leak's: It's {{title}}", "Noise's: "];
    assert.deepEqual(
      rows.map((row) => [row.promptId, row.prompt, row.vars]),
      expected.map((text) => [sha256(text), text, [text]]),
    );
    await assertRefused(
      readInputs(files, { prompts: { template: '{{title}} {{text}}' } }),
      /no column "text".*prompts\.template/,
    );
    await assertRefused(readInputs(files, { prompts: { template: '{title}' } }), /uses no column/);
  });

  it('reads a Markdown file as one row', async () => {
    const files = {
      'help/testing.md': '# Tests\r\n\r\n---\r\nText\r\n',
      'help/README.md': 'About',
      'help/state.md': 'State',
    };
    for (const source of ['help', 'help/*.md']) {
      const { rows, said } = await readInputs(files, { prompts: { source, use: 'brief', keep: ['name'] } });
      assert.deepEqual(
        rows.map((row) => [row.prompt, ...row.extras]),
        [
          ['State', 'state'],
          ['# Tests\n\n---\nText', 'testing'],
        ],
      );
      assert.match(said, /skips "README\.md"/);
    }
    assert.deepEqual((await readInputs(files, { prompts: { source: 'help/README.md' } })).texts, ['About']);
    await assertRefused(readInputs({ 'long.md': 'x'.repeat(500_001) }), /long\.md.*limit of 500 KB.*Split it/);
  });

  it("gives each row's tools as JSON", async () => {
    const tools = [{ name: 'ping', strict: true }];
    const cells = [tools, "[{'name': 'ping', 'strict': True}]", ''];
    const job = { tools: { column: 'tools' } };
    const { rows } = await fromRows(
      cells.map((cell, index) => ({ prompt: `p${index}`, tools: cell })),
      job,
    );
    assert.deepEqual(
      rows.map((row) => JSON.parse(row.tools)),
      [tools, tools, null],
    );
    await assertRefused(fromRows([{ prompt: 'a', tools: 'ping' }], job), /row 1, "tools" is not a JSON list/);
  });

  it('matches prompts to personas in any letter case, and names a row that none matches', async () => {
    const people = 'persona,Language,age\nA judge.,Français,50\nA pupil.,Welsh,9\n';
    const job = { personas: { source: 'people.csv', match: ['language'] } };
    const read = (language) =>
      readInputs({ 'p.csv': `prompt,language\nSalut,FRANÇAIS\nHi,${language}\n`, 'people.csv': people }, job);
    const found = await read('franc\u0327ais');
    assert.deepEqual(
      [...found.rows, ...found.people].map((row) => row.matchKey),
      Array(3).fill('français'),
    );
    await assertRefused(read('Welsh'), /row 3 of p\.csv has the language "Welsh".*personas have "français"/);
  });

  it('records how files were read, without their names', async () => {
    const table = Buffer.from('\ufeffSpring\nInstruction;Input\na;b\n', 'utf16le');
    const files = { 'in/a.csv': table, 'in/b.csv': table, 'in/c.json': '{"items": [{"prompt": "c"}]}' };
    assert.deepEqual((await readInputs(files, { prompts: { source: 'in' } })).prompts.reading.files, [
      {
        format: 'csv',
        encoding: 'utf-16le',
        separator: ';',
        headerRow: 2,
        count: 2,
        columns: { body: ['Instruction'], context: ['Input'] },
      },
      {
        format: 'json',
        encoding: 'utf-8',
        jsonLayout: 'records',
        jsonPath: ['items'],
        count: 1,
        columns: { body: ['prompt'] },
      },
    ]);
  });

  it('stops reading a very large source once it has the prompts that are needed', async () => {
    const folder = scratch();
    await Database.with({}, async (db) => {
      // The first 260,000 rows repeat three prompts.
      await db.run(
        `COPY (SELECT 'p' || if(n < 260000, n % 3, n) AS prompt FROM range(260002) AS rows(n)) TO '${folder}/p.parquet'`,
      );
      const read = async (neededPrompts) => {
        const { table, notes } = await loadPrompts(
          db,
          { source: 'p.parquet' },
          [],
          { access: openAccess(folder) },
          { neededPrompts },
        );
        return [(await db.all(`FROM ${table}`)).map((row) => row.prompt).join(), notes.length];
      };
      assert.deepEqual(await read(2), ['p0,p1', 1]);
      assert.deepEqual(await read(4), ['p0,p1,p2,p260000,p260001', 0]);
    });
  });
});
