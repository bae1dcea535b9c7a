import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, it } from 'mocha';
import { v5 } from 'uuid';
import { CATALOG, sourceNamed } from '../../../core/combine/catalog.ts';
import { UUID_NAMESPACE } from '../../../core/combine/schema/mapping.ts';
import { UNIFIED_SCHEMA } from '../../../core/combine/schema/unified-schema.ts';
import { packagePath } from '../../../core/package.ts';
import { runPython } from '../../support/python.ts';
import { scratch } from '../../support/scratch.ts';
import { combineInto, releasedRows } from './combine-folder.ts';
import * as arenas from './fixtures/arenas.ts';
import { rawFolder } from './fixtures/containers.ts';
import * as conversations from './fixtures/conversations.ts';
import * as instructions from './fixtures/instructions.ts';
import * as judged from './fixtures/judged.ts';

const FIXTURES = { ...arenas, ...conversations, ...instructions, ...judged };
const NAMES = CATALOG.map(({ name }) => name);
const COLUMNS = UNIFIED_SCHEMA.fields.map(({ name }) => name);
const NULLS = Object.fromEntries(COLUMNS.slice(1).map((name) => [name, null]));
const splitsOf = (name) => ['train', 'validation', 'test'].filter((split) => FIXTURES[name][split]);

describe('the 30 sources', () => {
  let raw, release, converted;
  const read = (name) => readFileSync(join(release, name), 'utf8');
  before(async () => {
    raw = rawFolder(Object.fromEntries(NAMES.map((name) => [name, FIXTURES[name].files])));
    ({
      converted,
      folder: { release },
    } = await combineInto(NAMES, raw));
  });

  for (const [index, name] of NAMES.entries()) {
    it(`${name} gives exactly its rows, and accounts for every raw one`, async () => {
      const { rows: _, ...tally } = converted[index].tally;
      assert.deepEqual(tally, { merged: 0, dropped: {}, problems: [], ...FIXTURES[name].tally });
      for (const split of splitsOf(name)) {
        assert.deepEqual(
          (await releasedRows(release, name, split)).map(({ conversation_id: _, ...row }) => row),
          FIXTURES[name][split].map((row) => ({
            ...NULLS,
            source_dataset: name,
            num_turns: row.messages.length,
            ...row,
          })),
        );
      }
      const splits = new Set(readdirSync(join(release, 'data', name)).map((file) => file.split('-')[0]));
      assert.deepEqual(splits, new Set(splitsOf(name)));
    });
  }

  it('open in Python as configs that concatenate, with no id twice', () => {
    const program = `
import json, sys, datasets
configs = {name: datasets.load_dataset(sys.argv[1], name) for name in sys.argv[2:]}
joined = datasets.concatenate_datasets([split for config in configs.values() for split in config.values()])
print(json.dumps({
    'rows': {name: config.num_rows for name, config in configs.items()},
    'ids': len(set(joined['conversation_id'])),
    'types': [[field.name, str(field.type)] for field in joined.features.arrow_schema]}))`;
    const { rows, ids, types } = runPython(program, [release, ...NAMES], { HF_HOME: scratch() });
    const expected = NAMES.map((name) => [
      name,
      Object.fromEntries(splitsOf(name).map((split) => [split, FIXTURES[name][split].length])),
    ]);
    assert.deepEqual(rows, Object.fromEntries(expected));
    assert.equal(
      ids,
      expected.flatMap(([, splits]) => Object.values(splits)).reduce((sum, count) => sum + count),
    );
    const arrow = { Utf8: 'string', Int32: 'int32', Float32: 'float' };
    const messages = 'list<item: struct<role: string, content: string>>';
    assert.deepEqual(
      types,
      UNIFIED_SCHEMA.fields.map(({ name, type }) => [name, arrow[String(type)] ?? messages]),
    );
  });

  it('give the same bytes when converted again', async () => {
    const again = await combineInto(NAMES.toReversed(), raw);
    assert.equal(readFileSync(join(again.folder.release, 'manifest.json'), 'utf8'), read('manifest.json'));
  });

  it('take their ids from the standard name-based UUID', async () => {
    const ids = (await releasedRows(release, 'aya_dataset')).map((row) => row.conversation_id);
    assert.deepEqual(
      ids,
      ids.map((_, at) => v5(`aya_dataset:data/train-00000-of-00001.parquet:${at + 1}`, UUID_NAMESPACE)),
    );
  });

  it('are described by a card that shows counts, missing files and missing splits, and no local path', () => {
    assert.match(read('README.md'), /\| `oasst1` \| 9 \| 3 \| 2 \| below a removed message: 1; deleted: 1;/);
    assert.match(read('README.md'), /`wildchat_1m` .* none upstream: all in train \| \*\*partial\*\*: 2 of 14 files/);
    assert.match(read('README.md'), /`no_robots` .* train: 1; test: 1 \| 2 local files \|/);
    assert.match(read('LICENSE.md'), /`no_robots` .* CC-BY-NC-4.0 \| no \| yes \| no \|/);
    for (const name of ['README.md', 'LICENSE.md', 'stats.json', 'manifest.json']) assert.ok(!read(name).includes(raw));
  });

  it('inherit the limits of those they contain', () => {
    assert.equal(sourceNamed('nectar').terms.redistributable, true);
    const { sources } = JSON.parse(read('manifest.json'));
    const allowed = Object.fromEntries(sources.map(({ name, redistributable }) => [name, redistributable]));
    assert.deepEqual([allowed.nectar, allowed.lmsys_chat_1m, allowed.oasst2], [false, false, true]);
    for (const { terms } of CATALOG) terms.contains?.forEach((name) => sourceNamed(name));
  });

  it('each have a line in the manual', () => {
    const manual = readFileSync(packagePath('docs', 'sources.md'), 'utf8');
    assert.deepEqual(
      NAMES.filter((name) => !manual.includes(`| \`${name}\` `)),
      [],
    );
  });
});
