import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { describe, it } from 'mocha';
import { ArrayToLines, replaceLoneSurrogates } from '../../../core/combine/raw/json-bytes.ts';
import { LANGUAGE_SQL } from '../../../core/combine/schema/languages.ts';
import {
  humanAssistantTranscript,
  jsonStrings,
  language,
  unixTime,
  utc,
} from '../../../core/combine/schema/mapping.ts';
import { treePaths } from '../../../core/combine/schema/tree-paths.ts';
import { Database } from '../../../core/storage/tables/database.ts';
import { text, textList } from '../../../core/storage/tables/sql.ts';

const SEEDED = { seed: 20, numRuns: 100 };
const textOf = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 8 });
const hardText = textOf(
  '\\',
  '"',
  'u',
  'd83d',
  '\\u',
  'U',
  '\ud83d',
  '\ude00',
  '😀',
  '한',
  ',',
  '[',
  ']',
  '{',
  '\n',
  ' ',
);
const ascii = (json) => json.replace(/[^ -~\n]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
const holds = (arbitraries, check) =>
  Database.with({ threads: 1 }, (db) =>
    fc.assert(
      fc.asyncProperty(...arbitraries, (...values) => check(db, ...values)),
      SEEDED,
    ),
  );

describe('the transcript parser', () => {
  const content = textOf('Human:', 'Assistant:', ' ', '\n', '\n\n', "'", 'é', 'x');
  const parse = async (db, value) => (await db.one(`SELECT ${humanAssistantTranscript(text(value))} AS turns`)).turns;
  const write = (turns) =>
    turns.map(({ role, content }) => `\n\n${role === 'user' ? 'Human' : 'Assistant'}: ${content}`).join('');

  it('gives back the turns that were written', () => {
    const turn = fc.record(
      { role: fc.constantFrom('user', 'assistant'), content: content.filter((said) => !/\n\n\w+:( |$)/.test(said)) },
      { noNullPrototype: true },
    );
    return holds([fc.array(turn, { minLength: 1, maxLength: 6 })], async (db, turns) =>
      assert.deepEqual(await parse(db, write(turns)), turns),
    );
  });

  it('loses no text, and refuses a transcript that opens with none of its speakers', () =>
    holds([content], async (db, said) => {
      assert.equal(write(await parse(db, `\n\nHuman: ${said}.`)), `\n\nHuman: ${said}.`);
      assert.equal(await parse(db, `x${said}`), null);
    }));
});

describe('the tree walk', () => {
  it('gives each node once, and exactly the kept paths from a root to a leaf, whatever the order, orphans and cycles', () => {
    const node = fc.record({ parent: fc.option(fc.nat(9), { freq: 3 }), removed: fc.nat(6).map((draw) => draw === 0) });
    return holds([fc.array(node, { minLength: 1, maxLength: 10, size: 'max' })], async (db, nodes) => {
      const children = (id) => [...nodes.keys()].filter((child) => nodes[child].parent === id && !nodes[child].removed);
      const walk = (path) => [path, ...children(path.at(-1)).flatMap((child) => walk([...path, child]))];
      const kept = children(null)
        .flatMap((root) => walk([root]))
        .sort((one, other) => one.at(-1) - other.at(-1));
      const values = nodes.map(
        ({ parent, removed }, id) => `(${id}, ${parent}::INTEGER, ${removed ? `'spam'` : 'NULL'})`,
      );
      const rows = await db.all(
        `${treePaths(`SELECT '' AS _file, id AS _row, id AS node, * FROM (VALUES ${values.join()}) t(id, parent, removed)`)} ORDER BY _row`,
      );
      assert.deepEqual(
        rows.map(({ id }) => id),
        [...nodes.keys()],
      );
      assert.deepEqual(
        rows.filter(({ dropped }) => !dropped).map(({ path, is_leaf }) => [path, is_leaf]),
        kept.map((path) => [path, children(path.at(-1)).length === 0]),
      );
    });
  });
});

describe('JSON in raw files', () => {
  it('has its lone surrogates mended, and nothing else changed', () =>
    holds([fc.array(hardText, { maxLength: 5 })], async (db, texts) => {
      const expected = texts.map((value) => value.toWellFormed());
      for (const json of [JSON.stringify(texts), ascii(JSON.stringify(texts))]) {
        const bytes = Buffer.from(json);
        replaceLoneSurrogates(bytes);
        assert.deepEqual(JSON.parse(bytes.toString()), expected);
        assert.deepEqual((await db.one(`SELECT ${jsonStrings(text(json))} AS texts`)).texts, expected);
      }
    }));

  it('is turned from an array into one item a line, wherever its blocks end', () => {
    const items = fc.array(
      fc.tuple(hardText, hardText).map(([one, other]) => ({ one, more: [[other], {}] })),
      { maxLength: 4 },
    );
    const property = fc.property(items, fc.nat(2), fc.integer({ min: 1, max: 9 }), (rows, indent, block) => {
      const bytes = Buffer.from(JSON.stringify(rows, null, indent));
      const array = new ArrayToLines();
      for (let at = 0; at < bytes.length; at += block) array.rewrite(bytes.subarray(at, at + block));
      array.end();
      assert.deepEqual(
        bytes
          .toString()
          .split('\n')
          .filter((line) => line.trim())
          .map((line) => JSON.parse(line)),
        rows,
      );
    });
    void fc.assert(property, { ...SEEDED, numRuns: 500 });
  });
});

describe('labels', () => {
  const mapped = (piece, cases) =>
    Database.with({}, async (db) => {
      await db.run(LANGUAGE_SQL);
      const rows = await db.all(
        `SELECT label, ${piece('label')} AS value FROM unnest(${textList(Object.keys(cases))}) t(label)`,
      );
      assert.deepEqual(Object.fromEntries(rows.map(({ label, value }) => [label, value])), cases);
    });

  it('of languages become ISO 639-1 codes, or null', () =>
    mapped(language, {
      GREEK: 'el',
      Tagalog: 'tl',
      Norwegian: 'no',
      Ganda: 'lg',
      Sotho: 'st',
      Punjabi: 'pa',
      Persian: 'fa',
      Maori: 'mi',
      Swahili: 'sw',
      Serbian: 'sr',
      Akan: 'ak',
      Malay: 'ms',
      Zulu: 'zu',
      'uk-UA': 'uk',
      zh_Hans: 'zh',
      ger: 'de',
      pbt: 'ps',
      xx: null,
      swg: null,
      Nolang: null,
      '': null,
    }));

  it('of times become UTC, or null', async () => {
    await mapped(utc, {
      '2024-01-05T01:00:00+02:00': '2024-01-04T23:00:00Z',
      '2024-01-05': '2024-01-05T00:00:00Z',
      '01/02/2024': null,
      infinity: null,
      '': null,
    });
    await mapped(unixTime, {
      '1700000000.9': '2023-11-14T22:13:20Z',
      '1700000000000': null,
      '1e300': null,
      NaN: null,
      '0': null,
    });
  });
});
