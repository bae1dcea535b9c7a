import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { InputError } from '../../core/errors.ts';
import { loadInputs } from '../../core/generate/inputs/load-inputs.ts';
import { loadPersonas } from '../../core/generate/inputs/personas.ts';
import { loadPrompts } from '../../core/generate/inputs/prompts.ts';
import { parseJob } from '../../core/generate/job/schema.ts';
import { openAccess } from '../../core/storage/folder/file-access.ts';
import { Database } from '../../core/storage/tables/database.ts';
import { scratch } from './scratch.ts';

export const sha256 = (text) => createHash('sha256').update(text).digest('hex');

/** What `loadPrompts` returns, with the table's `rows` and their `texts`. */
export function readPrompts(folder, source, { vars = [], context = {}, ...options } = {}) {
  return Database.with({}, async (db) => {
    const access = openAccess(folder);
    const loaded = await loadPrompts(db, { source, repeat: 1, ...options }, vars, { access, ...context });
    const rows = await db.all('FROM prompts');
    return { ...loaded, rows, texts: rows.map((row) => row.prompt) };
  });
}

export function readPersonas(folder, source, minAge = 18, options = {}) {
  return Database.with({}, async (db) => ({
    ...(await loadPersonas(db, { source, minAge, match: [], ...options }, { access: openAccess(folder) })),
    rows: await db.all('FROM personas'),
  }));
}

/** What `loadInputs` makes of a job over these files. The first file holds the prompts, unless the job names others. */
export function readInputs(files, job = {}) {
  const folder = scratch({ 'people/one.txt': 'A baker.', ...files });
  const prompts = { source: Object.keys(files)[0], ...job.prompts };
  const whole = parseJob({ output: 'out', model: 'm', personas: { source: 'people/one.txt' }, ...job, prompts });
  return Database.with({}, async (db) => {
    const inputs = await loadInputs(db, whole, { access: openAccess(folder) });
    const rows = await db.all(`FROM ${inputs.prompts.table}`);
    const people = await db.all(`FROM ${inputs.personas.table}`);
    return { ...inputs, rows, people, texts: rows.map((row) => row.prompt), said: inputs.notes.join('\n') };
  });
}

export function assertRefused(promise, message) {
  return assert.rejects(promise, (error) => {
    assert.ok(error instanceof InputError, error.stack);
    assert.match(error.message, message);
    return true;
  });
}

/** One table as users save it. Every file gives `PROMPTS`, in order. */
export const PROMPTS = ['"Café", or "tea"?', 'Two\nlines; 50% 🙂', "It's 007"];
const csv = 'prompt,topic\n"""Café"", or ""tea""?",a\n"Two\nlines; 50% 🙂",b\nIt\'s 007,c\n';
const tsv = 'prompt\ttopic\n"Café", or "tea"?\ta\n"Two\nlines; 50% 🙂"\tb\nIt\'s 007\tc\n';
const objects = PROMPTS.map((prompt) => ({ prompt }));
const lines = (rows) => rows.map((row) => JSON.stringify(row)).join('\n');
const chat = (content) => [
  { role: 'system', content: 'Be brief.' },
  { role: 'user', content },
  { role: 'assistant', content: 'Yes.' },
  { role: 'user', content: 'And?' },
];
export const SAVED_AS = {
  'plain.csv': csv,
  'windows.CSV': `\ufeff${csv.replaceAll('\n', '\r\n')}`,
  'old-mac.csv': csv.replaceAll('\n', '\r'),
  'semicolons.csv': 'sep=;\nTopic; Prompt \na;"Café", or "tea"?\nb; "Two\nlines; 50% 🙂" \nc; It\'s 007 \n',
  'titled.csv': `Prompt\n\n${csv.replace('a\n', 'a\n,\n\n')},,\n`,
  'long-title.csv': `"Questions, spring",\n,\n${csv}`,
  'joined.csv': csv.replace("It's", "prompt,topic\nIt's"),
  'one-column.csv': 'PROMPT\n"Café", or "tea"?\n"Two\nlines; 50% 🙂"\nIt\'s 007',
  'tabs.tsv': tsv,
  'unicode-text.txt': Buffer.from(`\ufeff${tsv}`, 'utf16le'),
  'it\'s "new" [1]*.jsonl': `\ufeff${lines(objects)}\r\n\r\n`,
  'strings.jsonl': lines(PROMPTS),
  'messages.jsonl': lines(PROMPTS.map((prompt) => ({ messages: chat(prompt) }))),
  'conversational.ndjson': lines(PROMPTS.map((prompt) => ({ prompt: chat(prompt) }))),
  'messages.csv': `id,messages\n${PROMPTS.map((p) => `1,"${JSON.stringify(chat(p)).replaceAll('"', '""')}"`).join('\n')}`,
  'array.json': JSON.stringify(objects, null, 2),
  'strings.json': JSON.stringify(PROMPTS),
  'lines.json': lines(objects),
  'array.jsonl': JSON.stringify(objects, null, 2),
  'one-line-array.jsonl': JSON.stringify(objects),
  'pasted.jsonl': `\`\`\`jsonl\n// spring\n${lines(objects)}\n\`\`\``,
  'pasted.json': `\`\`\`json\n${JSON.stringify(objects).replace(/]$/, ',]')}\n\`\`\`\n`,
  'nan.jsonl': lines(objects).replaceAll('}', ', "score": NaN}'),
  'nan-lines.json': lines(objects).replaceAll('}', ', "score": NaN}'),
  'wrapped.json': JSON.stringify({ tags: ['a'], question: 'Which?', result: 1, items: objects }),
  'wrapped-twice.json': JSON.stringify({ ok: true, result: { items: objects } }),
  'wrapped-strings.json': JSON.stringify({ version: 2, prompts: PROMPTS }),
  'by-column.json': JSON.stringify({ prompt: PROMPTS, n: [1, 2, 3] }),
  'by-name.json': JSON.stringify(Object.fromEntries(objects.map((row, index) => [`q${index}`, row]))),
  'sheet.json': JSON.stringify([['n', 'prompt'], ...PROMPTS.map((prompt, index) => [index, prompt])]),
  'hub-api.json': JSON.stringify({
    features: [{ name: 'prompt' }],
    rows: objects.map((row) => ({ row })),
    partial: false,
  }),
};
