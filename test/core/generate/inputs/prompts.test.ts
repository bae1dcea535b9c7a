import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { assertRefused, readPrompts, sha256 } from '../../../support/inputs.ts';
import { jsonLines, scratch } from '../../../support/scratch.ts';

const UNSET = { extras: [], system: null, history: null, tools: null, matchKey: null };
const fromCsv = (content, options = {}) => readPrompts(scratch({ 'p.csv': content }), 'p.csv', options);
const fromRows = (rows, options = {}) => readPrompts(scratch({ 'p.jsonl': jsonLines(rows) }), 'p.jsonl', options);

describe('loadPrompts', () => {
  it('keys by SHA-256, and counts blank and repeated prompts', async () => {
    const prompts = ['b', ' \n\u00a0', ' é ', null, 'b', 'a', 'b'];
    const { rows, count, blank, repeated } = await fromRows(prompts.map((prompt) => ({ prompt })));
    assert.deepEqual({ count, blank, repeated }, { count: 3, blank: 2, repeated: 2 });
    const expected = ['b', ' é ', 'a'].map((prompt, ordinal) => ({
      ordinal,
      promptId: sha256(prompt),
      prompt,
      vars: [],
      ...UNSET,
    }));
    assert.deepEqual(rows, expected);
  });

  it('keeps ids as text, and equal texts apart when their ids differ', async () => {
    const { rows, repeated } = await fromCsv('Prompt ID,prompt\n007,a\n7,a\n 007 ,a\n1e3,b\n');
    assert.deepEqual([rows.map((row) => row.promptId), repeated], [['007', '7', '1e3'], 1]);
  });

  it('reads the columns that the job names, template columns in the order asked', async () => {
    const options = { column: 'question', idColumn: 'ticket_no', vars: ['tier', 'product name'] };
    const { rows } = await fromCsv('Ticket No;Product_Name;Question;Tier\nT1;Kettle;Why?;\n', options);
    assert.deepEqual(rows, [{ ordinal: 0, promptId: 'T1', prompt: 'Why?', vars: ['', 'Kettle'], ...UNSET }]);
  });

  it('lists the columns when one is missing', async () => {
    const content = 'Spring\nText;Topic\na, b;c\n';
    await assertRefused(fromCsv(content), /no column "prompt".*"Text", "Topic".*prompts\.column/);
    await assertRefused(fromCsv(content, { column: 'text', idColumn: 'id' }), /no column "id".*prompts\.idColumn/);
    await assertRefused(fromCsv(content, { column: 'text', vars: ['tone'] }), /"Text", "Topic".*\{\{tone\}\}/);
    await assertRefused(fromRows([{ messages: [] }], { column: 'prompt' }), /no column "prompt"/);
  });

  it('names the rows of an id that is blank, too long, or used for two texts', async () => {
    await assertRefused(fromCsv('prompt_id,prompt\n1,a\n,b\n'), /row 3 of p\.csv has no id/);
    await assertRefused(fromCsv('prompt_id,prompt\n1,a\n2,b\n1,a\n1,c\n'), /"1".*row 2 of p\.csv.*row 5 of p\.csv/);
    await assertRefused(fromCsv('prompt_id,prompt\n"1\n2",a\n'), /row 2 of p\.csv.*control character/);
    await assertRefused(fromCsv(`prompt_id,prompt\n${'é'.repeat(101)},a\n`), /row 2 of p\.csv is over 200 bytes/);
    assert.equal((await fromCsv(`prompt_id,prompt\n${'é'.repeat(100)},a\n`)).count, 1);
  });

  it('refuses a row over 500 KB, template columns included', async () => {
    const rows = [{ prompt: 'a' }, { prompt: 'é'.repeat(250_000), note: '!' }];
    assert.equal((await fromRows(rows)).count, 2);
    await assertRefused(fromRows(rows, { vars: ['note'] }), /row 2 of p\.jsonl is 501 KB, over the limit of 500 KB/);
  });

  it('refuses a source with no prompts', () =>
    assertRefused(fromRows([{ prompt: '' }]), /no prompts, only 1 blank row/));

  it('leaves earlier rows as they were when rows are appended', async () => {
    const start = 'prompt\nOne, two\n12\n';
    const { rows } = await fromCsv(`${start}a;b;c\nprompt,x,y\n12\n`);
    assert.deepEqual(rows.slice(0, 2), (await fromCsv(start)).rows);
    assert.equal(rows.length, 4);
  });

  it('keeps input order over many row groups', async () => {
    const lines = Array.from({ length: 300_000 }, (_, index) => `p${index % 10 === 9 ? 0 : index}`);
    const { rows } = await readPrompts(scratch({ 'p.txt': lines.join('\n') }), 'p.txt');
    const distinct = [...new Set(lines)];
    assert.equal(rows.length, distinct.length);
    assert.ok(rows.every((row, index) => row.ordinal === index && row.prompt === distinct[index]));
  });

  it('stops when its signal is aborted', async () => {
    const stop = new AbortController();
    const context = { signal: stop.signal, onProgress: () => stop.abort() };
    await assert.rejects(fromRows(Array(9).fill('x'.repeat(1e5)), { context }), { name: 'AbortError' });
  });
});
