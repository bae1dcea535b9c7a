import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { before, describe, it } from 'mocha';
import { UNIFIED_COLUMNS } from '../../../../core/combine/schema/unified-columns.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { fileList } from '../../../../core/storage/tables/sql.ts';
import { chat, combinedFolder } from '../../../support/combined-folder.ts';
import { generatedFolder } from '../../../support/generated-folder.ts';
import { runPython } from '../../../support/python.ts';
import { scratch } from '../../../support/scratch.ts';
import { exported, refused, reply, system } from './exported.ts';

describe('exporting', () => {
  const ODD = `it's "odd"; </script> \u001b[2J \\ \u2028 水😀`;
  const QUOTED = Array.from({ length: 20 }, (_, n) => `word${n}`).join(' ');
  let generated, combined;
  before(async () => {
    generated = await generatedFolder(
      [
        { prompt: ODD, assistantSystem: 'Be brief.', turns: ['One.', 'And?', 'Two.', 'Thanks.'] },
        { prompt: QUOTED, turns: [QUOTED] },
        { prompt: 'Pick a lock?', turns: ['I cannot help with that.', 'ok'] },
        { promptId: 'bad' },
        { turns: ['Half.'], failure: { kind: 'moderation', cause: 'Blocked.' } },
        { reached: false },
      ],
      { path: join(scratch(), "o'ut [1]"), segments: 3, job: { release: { exclude: ['bad'], language: 'en' } } },
    );
    const pair = (prompt, winner) => ({ messages: chat(prompt, 'A'), messages_b: chat(prompt, 'B'), winner });
    combined = await combinedFolder({
      'arena_hard_auto/train': [{ messages: chat('A hard  one?') }],
      'hh_rlhf/test': [pair('Tested?', 'a')],
      'hh_rlhf/train': [pair('First?', 'a'), pair('Second?', 'b'), pair('Tied?', 'tie'), pair('a HARD one?\n', 'a')],
      'hh_rlhf/train-00001': [
        pair('First?', 'a'),
        {
          messages: chat('Late?', 'X', 'More?', 'A', 'Bye'),
          messages_b: chat('Late?', 'X', 'More?', 'B'),
          winner: 'a',
        },
        { messages: chat('Early?', 'A', 'More?', 'A2'), messages_b: chat('Early?', 'B', 'More?', 'B2'), winner: 'b' },
        { messages: chat('Same?', 'A'), messages_b: chat('Same?', 'A'), winner: 'a' },
        { messages: chat('This?', 'A'), messages_b: chat('That?', 'B'), winner: 'a' },
      ],
      'no_robots/train': [
        { messages: [system(' '), ...chat('Plain?', "Sorry, I can't help with it.")], score_overall: 0.5 },
        { messages: chat('Unanswered?') },
        { messages: chat('Blank?', ' \n') },
        { messages: [...chat('Twice?', 'A'), reply('B')] },
      ],
    });
  });

  it('sft restores prompts and system prompts, ends on the assistant, and keeps withheld rows', async () => {
    const { rows, leftOut } = await exported([generated], 'sft');
    assert.deepEqual(rows, [
      { messages: [system('Be brief.'), ...chat(ODD, 'One.', 'And?', 'Two.')] },
      { messages: chat(QUOTED, QUOTED) },
      { messages: chat('Pick a lock?', 'I cannot help with that.') },
    ]);
    assert.deepEqual(leftOut, { failed: 1, 'not reached': 1, 'listed in release.exclude': 1 });
  });

  it('sft takes winners from training splits, and says what it left out', async () => {
    const { rows, leftOut } = await exported([combined, combined], 'sft');
    assert.deepEqual(
      rows.map(({ messages }) => messages.map(({ content }) => content).join(' ')),
      [
        'First? A',
        'Second? B',
        'Late? X More? A',
        'Early? B More? B2',
        'Same? A',
        'This? A',
        "Plain? Sorry, I can't help with it.",
      ],
    );
    assert.deepEqual(leftOut, {
      'a benchmark prompt': 2,
      'in the test split': 1,
      'a pair with no winner': 1,
      'an exact duplicate': 1,
      'no assistant turn': 1,
      'an empty message': 1,
      'roles that do not alternate': 1,
    });
    assert.deepEqual((await exported([combined], 'sft', { split: 'test' })).prompts, ['Tested?']);
  });

  it('dpo splits a pair where its sides part', async () => {
    const { rows, leftOut } = await exported([combined], 'dpo');
    assert.deepEqual(rows, [
      { prompt: chat('First?'), chosen: [reply('A')], rejected: [reply('B')] },
      { prompt: chat('Second?'), chosen: [reply('B')], rejected: [reply('A')] },
      { prompt: chat('Late?', 'X', 'More?'), chosen: [reply('A')], rejected: [reply('B')] },
      {
        prompt: chat('Early?'),
        chosen: chat('', 'B', 'More?', 'B2').slice(1),
        rejected: chat('', 'A', 'More?', 'A2').slice(1),
      },
    ]);
    assert.deepEqual(
      [leftOut['not a pair'], leftOut['both sides the same'], leftOut['sides that answer different prompts']],
      [4, 1, 1],
    );
  });

  it('writes nothing, and keeps an earlier file, when no row is left', async () => {
    const out = join(scratch({ 'pairs.jsonl': 'earlier' }), 'pairs.jsonl');
    await refused(exported([generated], 'dpo', { out }), /dpo needs a combined source of pairs.*3 {2}not a pair/s);
    assert.deepEqual([readdirSync(dirname(out)), readFileSync(out, 'utf8')], [['pairs.jsonl'], 'earlier']);
  });

  it('unified gives the 16 columns, and datasets reads the same rows from each kind of file', async () => {
    const { rows } = await exported([generated, combined], 'unified');
    assert.deepEqual(
      Object.keys(rows[0]),
      UNIFIED_COLUMNS.map(({ name }) => name),
    );
    const { source_dataset, model, language, num_turns, created_at } = rows[0];
    assert.deepEqual(
      [source_dataset, model, language, num_turns, created_at],
      ["o'ut [1]", 'test-model', 'en', 6, '2026-01-05T09:00:08Z'],
    );
    assert.equal(new Set(rows.map((row) => row.conversation_id)).size, 17);

    const home = scratch();
    for (const [format, name] of [
      ['unified', 'a.parquet'],
      ['arrow', 'a.arrow'],
      ['unified', 'a.jsonl.gz'],
    ]) {
      await exported([generated, combined], format, { out: join(home, name) });
    }
    const program = `
import datasets, json, sys
parquet = datasets.Dataset.from_parquet(sys.argv[1] + '/a.parquet', cache_dir=sys.argv[1])
arrow = datasets.Dataset.from_file(sys.argv[1] + '/a.arrow')
print(json.dumps(datasets.concatenate_datasets([parquet, arrow]).to_list()))`;
    assert.deepEqual(runPython(program, [home]), [...rows, ...rows]);
    assert.equal(
      JSON.parse(
        gunzipSync(readFileSync(join(home, 'a.jsonl.gz')))
          .toString()
          .split('\n')[0],
      ).num_turns,
      6,
    );
  });

  it('gives Parquet files the same schema whether or not a column has nulls', async () => {
    const out = join(scratch(), 'a.parquet');
    for (const { path } of (await exported([combined], 'unified', { out, holdout: 0.5 })).files) {
      const query = `SELECT name FROM parquet_schema(${fileList([path])}) WHERE repetition_type = 'REQUIRED' AND type IS NOT NULL`;
      assert.deepEqual(await Database.with({}, (db) => db.all(query)), []);
    }
  });

  it('debug holds failures, flags and provenance, and every split', async () => {
    const { rows, leftOut } = await exported([generated, combined], 'debug');
    assert.deepEqual([rows.length, leftOut], [5 + 15, { 'not reached': 1 }]);
    assert.deepEqual(
      rows.slice(0, 5).map((row) => row.withheld),
      [null, 'quotes_prompt', null, 'excluded', null],
    );
    assert.equal(rows[2].refusal, true);
    assert.deepEqual(rows[4].failure, { kind: 'moderation', cause: 'Blocked.' });
    assert.equal(rows[4].workflow_id, `${(await generated.open()).id}/p4`);
    assert.deepEqual([rows[4].calls[0].endpoint, rows[4].calls[0].output], ['default', 50]);
    assert.equal(rows[6].split, 'test');
  });

  it('--where filters on columns and flags, in both kinds of folder', async () => {
    const where = async (condition) => (await exported([generated, combined], 'sft', { where: condition })).prompts;
    assert.deepEqual(await where('Refusal; -- only those'), ['Pick a lock?', 'Plain?']);
    assert.deepEqual(await where(['score_overall > 0.4 OR thanks_turns = 1', 'NOT refusal']), [ODD]);
    assert.deepEqual(await where(`prompt = '${ODD.replace("'", "''")}' OR withheld LIKE 'quotes%'`), [ODD, QUOTED]);
  });

  it('--where takes one condition and nothing else', async () => {
    const copy = join(scratch(), 'copy.csv');
    const cases = {
      [`true; COPY (SELECT 1) TO '${copy}'`]: /--where cannot/,
      'true; SELECT 1': /another statement/,
      'true) OR (true': /cannot be read/,
      'true UNION SELECT 2': /another statement/,
      'true LIMIT 1': /another statement/,
      'prompt_id IN (SELECT 1)': /another statement/,
      '': /cannot be read/,
      'language = "en"': /single quotes\. The columns are: conversation_id, .*refusal/,
      'count(*) > 1': /--where failed/,
      num_turns: /not true or false/,
      [`num_turns = 'many'`]: /--where failed.*many/,
    };
    for (const [where, message] of Object.entries(cases))
      await refused(exported([combined], 'sft', { where }), message);
    assert.equal(existsSync(copy), false);
  });

  it('--commercial keeps only rows whose terms are known to allow it, and says why not the others', async () => {
    const owning = (prompts) => ({ prompts, personas: { source: 'personas.csv', owned: true } });
    const folderOf = (name, prompts) => generatedFolder([{}], { path: join(scratch(), name), job: owning(prompts) });
    const derived = await folderOf('derived', { source: join(combined.release, 'data', 'no_robots') });
    const unknown = await folderOf('unknown', { source: 'prompts.csv' });
    const owned = await folderOf('owned', { source: 'prompts.csv', owned: true });
    const { rows, leftOut, warnings } = await exported([owned, unknown, combined, derived], 'sft', {
      commercial: true,
    });
    assert.equal(rows.length, 1 + 6);
    assert.deepEqual(
      ['no_robots', 'derived', 'unknown'].map((name) => leftOut[`not known to allow commercial use (${name})`]),
      [4, 1, 1],
    );
    assert.match(warnings.join('\n'), /left out unknown\..*prompts\.owned: true.*left out derived\..*no_robots/s);
    await refused(exported([unknown], 'sft', { commercial: true }), /No row is left.*prompts\.owned: true/s);
  });

  it('--system drops or replaces the system prompt on both sides of every row', async () => {
    const home = scratch({ 'system.txt': "\uFEFFYou're our helper.\r\nBe kind.\r\n", 'empty.txt': '\n' });
    const options = { system: join(home, 'system.txt') };
    const replacement = system("You're our helper.\nBe kind.");
    assert.deepEqual(
      (await exported([generated], 'sft', { system: 'none' })).rows[0].messages,
      chat(ODD, 'One.', 'And?', 'Two.'),
    );
    assert.deepEqual((await exported([generated], 'sft', options)).rows.slice(0, 2), [
      { messages: [replacement, ...chat(ODD, 'One.', 'And?', 'Two.')] },
      { messages: [replacement, ...chat(QUOTED, QUOTED)] },
    ]);
    assert.deepEqual((await exported([combined], 'dpo', options)).rows[0].prompt, [replacement, ...chat('First?')]);
    const { rows } = await exported([generated], 'unified', options);
    assert.deepEqual([rows[1].num_turns, rows[1].messages_b], [3, null]);
    await refused(exported([generated], 'sft', { system: join(home, 'empty.txt') }), /is empty/);
    await refused(exported([generated], 'sft', { system: 'You are kind.' }), /Give a text file, or "none"/);
    await refused(exported([generated], 'debug', { system: 'none' }), /as they are/);
  });

  it('--holdout keeps each prompt on one side, by the seed alone', async () => {
    const many = (count, spell) =>
      Array.from({ length: count }, (_, n) => ({ messages: chat(spell(n % 1000), `Reply ${n}`) }));
    const small = await combinedFolder({ 'oasst1/train': many(3000, (n) => `Prompt ${n}`) });
    const more = await combinedFolder({ 'oasst2/train': many(1000, (n) => ` prompt\n${n}`) });
    const numbers = (rows) => new Set(rows.map(({ messages }) => /\d+/.exec(messages[0].content)[0]));
    const { rows, held, files } = await exported([small, more], 'sft', { holdout: 0.2, seed: 1 });
    assert.match(files[1].path, /rows\.holdout\.jsonl$/);
    assert.deepEqual([rows.length + held.length, numbers(rows).size + numbers(held).size], [4000, 1000]);
    assert.deepEqual(
      files.map((file) => file.rows),
      [rows.length, held.length],
    );
    assert.ok(Math.abs(numbers(held).size - 200) < 40);
    assert.deepEqual(numbers((await exported([small], 'sft', { holdout: '20%', seed: '1' })).held), numbers(held));
    assert.notDeepEqual(numbers((await exported([small], 'sft', { holdout: 0.2, seed: 2 })).held), numbers(held));
    assert.match((await exported([small], 'sft', { out: files[0].path })).warnings[0], /from an earlier export/);
  });

  it('keeps input order across many row groups', async () => {
    const prompts = Array.from({ length: 9000 }, (_, n) => `Question number ${n}?`);
    const folder = await generatedFolder(
      prompts.map(() => ({})),
      { segments: 5 },
    );
    const result = await exported([folder], 'sft', { where: `prompt NOT LIKE '%7?'` });
    assert.deepEqual(
      result.prompts,
      prompts.filter((prompt) => !prompt.endsWith('7?')),
    );
  });

  it('refuses to write into a release, into private/, over an input, or under a misleading name', async () => {
    const link = join(scratch(), 'link');
    symlinkSync(combined.release, link);
    for (const place of [generated.release, join(combined.release, 'data', 'new'), link]) {
      await refused(exported([generated], 'sft', { out: join(place, 'a.jsonl') }), /made to be published/);
    }
    await refused(exported([generated], 'sft', { out: generated.private('ledger', 'a.jsonl') }), /own records/);
    await refused(exported([generated], 'sft', { out: join(scratch(), 'a.csv') }), /End the file's name with \.jsonl/);

    const project = scratch({ 'asks.jsonl': '{}' });
    const job = { output: 'runs/a', prompts: { source: 'asks.jsonl' } };
    const folder = await generatedFolder([{}], { path: join(project, 'runs/a'), job });
    await refused(exported([folder], 'sft', { out: join(project, 'asks.jsonl') }), /holds the prompts/);
  });

  it('leaves nothing behind when it is cancelled', async () => {
    const home = scratch();
    await assert.rejects(exported([combined], 'sft', { out: join(home, 'a.jsonl'), signal: AbortSignal.abort() }));
    assert.deepEqual(readdirSync(home), []);
  });
});
