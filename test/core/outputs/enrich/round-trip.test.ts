import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { before, describe, it } from 'mocha';
import { assertRefused } from '../../../support/inputs.ts';
import { runPython } from '../../../support/python.ts';
import { jsonLines, scratch } from '../../../support/scratch.ts';
import { enrichedByBoth, enrichedByLibrary, PERSONAS, releaseFrom, rowsOf, runScript } from './releases.ts';

const sourceFiles = (files) => scratch({ 'personas.csv': PERSONAS, ...files });
const openings = (rows) => rows.map((row) => row.messages[0].content);
const said = (role, content, more = {}) => ({ role, content, ...more });

/** Enriching a redacted release must give what the same job publishes unredacted, and the personas. */
async function roundTrip(cwd, job, recordOf = undefined) {
  const redacted = await releaseFrom(cwd, job, recordOf);
  const open = await releaseFrom(cwd, { ...job, release: { ...job.release, redact: false } }, recordOf);
  const rows = await enrichedByBoth(cwd, redacted, job.prompts.source, job.personas?.source);
  const withoutPersona = (row) => Object.entries(row).filter(([name]) => !/^persona(?!_uuid)/.test(name));
  assert.deepEqual(rows.map(withoutPersona), (await rowsOf(open)).map(Object.entries));
  return rows;
}

const ALPACA = [
  { instruction: 'Shorten this.', input: 'The ferry is late.', output: '' },
  { instruction: 'Shorten this.', input: 'Der Zug fällt aus. 🚆', output: '' },
  { instruction: 'Name a knot.', input: '<noinput>', output: '' },
];
const FIND = { name: 'find', parameters: { type: 'object', properties: { n: { type: 'number', minimum: 1 } } } };
const LOGS = [
  {
    tools: [{ type: 'function', function: FIND }],
    messages: [
      said('system', 'Be brief.'),
      said('user', 'Hi'),
      said('user', [{ type: 'text', text: 'Order 7?' }]),
      said('assistant', null, {
        reasoning_content: 'Look it up.',
        tool_calls: [{ id: 'a1', type: 'function', function: { name: 'find', arguments: '{"n": 7}' } }],
      }),
      said('tool', 'Shipped', { tool_call_id: 'a1' }),
    ],
  },
  {
    tools: JSON.stringify([FIND]),
    messages: [
      { from: 'human', value: 'Hi' },
      { from: 'function_call', value: '{"name": "find", "arguments": {"n": 8.0}}' },
      { from: 'observation', value: 'Lost' },
      { from: 'gpt', value: '<think>Oh dear.</think> It is lost.' },
      { from: 'human', value: 'Café "closed"?\n' },
    ],
  },
  { messages: [said('assistant', 'Welcome.'), said('user', 'Hi')] },
];

describe('enriching a redacted release', () => {
  it('joins Alpaca’s input, also for rows that share an instruction', async () => {
    const cwd = sourceFiles({ 'alpaca.json': JSON.stringify({ data: ALPACA }) });
    assert.deepEqual(openings(await roundTrip(cwd, { prompts: { source: 'alpaca.json' } })), [
      'Shorten this.\n\nThe ferry is late.',
      'Shorten this.\n\nDer Zug fällt aus. 🚆',
      'Name a knot.',
    ]);
  });

  it('fills a template, and tells rows apart by the columns of system prompts and of matching', async () => {
    const cwd = sourceFiles({
      'faq.csv': '\ufeffOur FAQ\r\n\r\nTitle;Body;Product;Language\r\nA;"x;\r\ny";Kettle;EN\r\nA;"x;\r\ny";Iron;de\r\n',
      'people.jsonl': jsonLines([
        { bio: 'A cook.', age: '45 years', language: 'en', pets: ['cat', 'dog'] },
        { bio: 'A cook.', age: 'n/a', language: 'DE', pets: [] },
      ]),
    });
    const rows = await roundTrip(cwd, {
      prompts: { source: 'faq.csv', template: '{{title}}: {{body}}!' },
      personas: { source: 'people.jsonl', column: 'bio', match: ['language'] },
      roles: { assistant: { system: 'You sell a {{product}}. {{prompt}}' } },
    });
    assert.deepEqual(
      rows.map((row) => [row.messages[0].content, row.persona, row.persona_age]),
      [
        ['A: x;\ny!', 'A cook.', 45],
        ['A: x;\ny!', 'A cook.', null],
      ],
    );
  });

  it('puts the articles of a Markdown folder in a column, and keeps the scores', async () => {
    const cwd = sourceFiles({
      'help/README.md': 'About this folder',
      'help/b/returns.md': '# Returns\r\n\r\nWithin 30 days.\r\n',
      'help/a.md': '# Delivery',
      'people.csv': 'age,job,home_town\n52,roofer,Ely\n',
    });
    const scores = [{ name: 'grounded', score: 5 }];
    const rows = await roundTrip(
      cwd,
      {
        prompts: { source: 'help', use: 'brief' },
        personas: { source: 'people.csv' },
        judge: { criteria: { grounded: 'It agrees with {{name}}.' } },
      },
      () => ({ turns: [said('user', 'hello?'), said('assistant', 'Yes.')], verdict: { rubric: 'rubric', scores } }),
    );
    assert.deepEqual(
      rows.map((row) => [row.brief, row.messages[0].content, row.scores.grounded]),
      [
        ['# Delivery', 'hello?', 5],
        ['# Returns\n\nWithin 30 days.', 'hello?', 5],
      ],
    );
    assert.equal(rows[0].persona, 'Age: 52\nJob: roofer\nHome town: Ely');
  });

  it('restores every message of a log, with its calls, reasoning and tools', async () => {
    const cwd = sourceFiles({ 'logs.jsonl.gz': gzipSync(jsonLines(LOGS)) });
    const prompts = { source: 'logs.jsonl.gz', use: 'history' };
    const rows = await roundTrip(cwd, { prompts, tools: { column: 'tools' }, release: { reasoning: true } });
    assert.deepEqual(rows[1].messages[1].tool_calls[0].function, { name: 'find', arguments: '{"n":8}' });
    assert.equal(rows[1].messages[3].reasoning_content, 'Oh dear.');
    assert.deepEqual(JSON.parse(rows[1].tools), [{ type: 'function', function: FIND }]);
    const [first] = await roundTrip(cwd, { prompts });
    assert.deepEqual(Object.keys(first.messages[0]), ['role', 'content', 'tool_calls', 'tool_call_id', 'name']);
  });

  it('gives the rows that were begun before an upgrade the text that their model saw', async () => {
    const cwd = sourceFiles({ 'alpaca.jsonl': jsonLines(ALPACA) });
    const job = { prompts: { source: 'alpaca.jsonl', column: 'instruction' } };
    const table = await releaseFrom(cwd, job, (row) => row.ordinal === 0 && { format: 1, prompt: 'Shorten this.' });
    assert.deepEqual(openings(await enrichedByBoth(cwd, table, 'alpaca.jsonl')).slice(0, 2), [
      'Shorten this.',
      'Shorten this.\n\nDer Zug fällt aus. 🚆',
    ]);
  });

  it('accepts a source that has grown, and refuses one whose text has changed', async () => {
    const cwd = sourceFiles({ 'p.csv': 'prompt_id,prompt\na,Ask A\n' });
    const table = await releaseFrom(cwd, { prompts: { source: 'p.csv' } });
    writeFileSync(
      join(cwd, 'more.jsonl'),
      jsonLines(['B', 'A'].map((n) => ({ prompt_id: n.toLowerCase(), prompt: `Ask ${n}` }))),
    );
    assert.deepEqual(openings(await enrichedByBoth(cwd, table, 'more.jsonl')), ['Ask A']);

    writeFileSync(join(cwd, 'p.csv'), 'prompt_id,prompt\na,Ask something else\n');
    await assertRefused(enrichedByLibrary(cwd, table, 'p.csv'), /not the text that it was made from/);
    const { status, stderr } = await runScript(cwd, [
      '--in',
      table,
      '--prompts',
      'p.csv',
      '--personas',
      'personas.csv',
    ]);
    assert.deepEqual([status, /not the text that it was made from/.test(stderr)], [2, true]);
  });

  describe('whose source Python wrote', () => {
    const cwd = sourceFiles({ 'no-excel/openpyxl.py': 'raise ImportError' });
    const CHATS = [
      [said('user', 'It\'s "here"'), said('assistant', 'Yes.'), said('user', 'And?')],
      [said('system', 'Be kind.'), said('user', 'Two\nlines'), said('user', 'of text 🙂')],
    ];
    before(() => {
      const program = `
import json, os, sys, zipfile, pandas, datasets
os.chdir(sys.argv[1])
frame = pandas.DataFrame({"prompt_id": [1.0, 2.5], "conversation": json.loads(sys.argv[2])})
os.mkdir("all")
frame.to_parquet("chats.parquet")
datasets.Dataset.from_pandas(frame.assign(prompt_id=[3, 4])).save_to_disk("saved")
for orient in ("columns", "split", "index", "records"):
    frame.assign(prompt_id=[f"{orient}1", f"{orient}2"]).to_json(f"all/{orient}.json", orient=orient)
frame.assign(prompt_id=["c1", "c2"]).to_csv("all/repr.csv")
frame.assign(prompt_id=["t1", "t2"]).to_csv("all/wide.txt", sep="\\t", encoding="utf-16", index=False)

OFFICE = "http://schemas.openxmlformats.org"
MAIN, RELATED = f'xmlns="{OFFICE}/spreadsheetml/2006/main"', f"{OFFICE}/officeDocument/2006/relationships"
TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
links = lambda kind, target: f'<Relationships xmlns="{OFFICE}/package/2006/relationships"><Relationship Id="r" Type="{RELATED}/{kind}" Target="{target}"/></Relationships>'
cell = lambda place, text: f'<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>'
rows = f'<row r="2">{cell("B2", "Prompt ID")}{cell("C2", "Prompt")}</row><row r="3"><c r="B3"><v>7</v></c>{cell("C3", "Ask this")}</row>'
with zipfile.ZipFile("book.xlsx", "w") as book:
    book.writestr("[Content_Types].xml", f'<Types xmlns="{OFFICE}/package/2006/content-types"><Override PartName="/xl/workbook.xml" ContentType="{TYPE}.sheet.main+xml"/></Types>')
    book.writestr("_rels/.rels", links("officeDocument", "xl/workbook.xml"))
    book.writestr("xl/_rels/workbook.xml.rels", links("worksheet", "worksheets/sheet1.xml"))
    book.writestr("xl/workbook.xml", f'<workbook {MAIN} xmlns:r="{RELATED}"><sheets><sheet name="One" sheetId="1" r:id="r"/></sheets></workbook>')
    book.writestr("xl/worksheets/sheet1.xml", f"<worksheet {MAIN}><sheetData>{rows}</sheetData></worksheet>")
print(0)`;
      runPython(program, [cwd, JSON.stringify(CHATS)]);
    });

    for (const [source, files] of Object.entries({ 'chats.parquet': 1, saved: 1, all: 6 })) {
      it(`reads ${source}`, async () => {
        const rows = await enrichedByBoth(cwd, await releaseFrom(cwd, { prompts: { source } }), source);
        assert.deepEqual(openings(rows), Array(files).fill(['It\'s "here"', 'Two\nlines\n\nof text 🙂']).flat());
      });
    }

    it('reads logs in Parquet', async () => {
      const [first] = await roundTrip(cwd, { prompts: { source: 'chats.parquet', use: 'history' } });
      assert.deepEqual(first.messages.slice(0, 3), CHATS[0]);
    });

    it('reads Excel, for which the script needs openpyxl', async () => {
      const table = await releaseFrom(cwd, { prompts: { source: 'book.xlsx' } });
      assert.deepEqual(openings(await enrichedByLibrary(cwd, table, 'book.xlsx')), ['Ask this']);
      const args = ['--in', table, '--prompts', 'book.xlsx', '--personas', 'personas.csv'];
      const { status, stderr } = await runScript(cwd, args, { PYTHONPATH: join(cwd, 'no-excel') });
      assert.deepEqual([status, /pip install openpyxl.*colloquy enrich/.test(stderr)], [2, true]);
    });
  });

  it('names the command, and writes nothing, where the script would read other text', async () => {
    const cwd = sourceFiles({ 'p.tsv': 'prompt_id\tprompt\na\t"Stop" means what?\n' });
    const table = await releaseFrom(cwd, { prompts: { source: 'p.tsv' } });
    assert.deepEqual(openings(await enrichedByLibrary(cwd, table, 'p.tsv')), ['"Stop" means what?']);
    const { status, stderr } = await runScript(cwd, [
      '--in',
      table,
      '--prompts',
      'p.tsv',
      '--personas',
      'personas.csv',
    ]);
    assert.deepEqual([status, /colloquy enrich/.test(stderr), existsSync(join(cwd, 'py.parquet'))], [2, true, false]);
  });
});
