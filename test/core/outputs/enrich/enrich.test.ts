import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, it } from 'mocha';
import { NEMOTRON, ULTRACHAT } from '../../../../core/generate/job/schema.ts';
import { packagePath } from '../../../../core/package.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { text } from '../../../../core/storage/tables/sql.ts';
import { runCli } from '../../../support/cli.ts';
import { startHub } from '../../../support/hub.ts';
import { sha256 } from '../../../support/inputs.ts';
import { runPython } from '../../../support/python.ts';
import { jsonLines, scratch } from '../../../support/scratch.ts';
import { enrichedByBoth, releaseFrom, runScript } from './releases.ts';

const PERSONAS = 'uuid,Persona,Age,City\n07,"A baker, tired.",41.0, Ely \n08,A pupil.,9,\n';
const LOCAL = ['--prompts', 'prompts.csv', '--personas', 'personas.csv'];
const localFiles = (more = {}) =>
  scratch({ 'prompts.csv': 'prompt_id,prompt\na,Ask A\nb-r1,Ask B\n', 'personas.csv': PERSONAS, ...more });
/** The metadata of a release of format 1, which has no record of how its sources were read. */
const hintsFor = ({ redacted = true, prompts = {}, personas = {} } = {}) => ({
  format: 1,
  redacted,
  prompts: { repeat: 1, ...prompts },
  personas,
});

/** Writes a release's table from a query that gives `prompt_id`, `persona_uuid`, and maybe `opening` and `reply`. */
function writeTable(path, query, hints) {
  const metadata = hints ? `, KV_METADATA {colloquy: ${text(JSON.stringify(hints))}}` : '';
  return Database.with({}, (db) =>
    db.run(`COPY (
      SELECT prompt_id, persona_uuid,
        [{'role': 'user', 'content': opening}, {'role': 'assistant', 'content': coalesce(reply, 'Sure.')}] AS messages,
        2 AS turns, 'max_turns' AS end_reason
      FROM (${query} UNION ALL BY NAME SELECT NULL::VARCHAR AS opening, NULL::VARCHAR AS reply WHERE false)
    ) TO ${text(path)} (FORMAT parquet, ROW_GROUP_SIZE 2048${metadata})`),
  );
}
const pairs = (...rows) =>
  `FROM (VALUES ${rows.map((row) => `(${row.map(text).join()})`).join()}) AS t(prompt_id, persona_uuid)`;

/** Runs the command and the script alike. They write `cli.parquet` and `py.parquet`, unless `args` says otherwise. */
function runBoth(cwd, args, envs = [{ HF_HUB_OFFLINE: '1' }, { HF_HUB_OFFLINE: '1' }]) {
  return Promise.all([
    runCli(['enrich', '--out', 'cli.parquet', ...args], { cwd, env: envs[0] }),
    runScript(cwd, args, envs[1]),
  ]);
}

/** The rows that both write, as pyarrow reads them. `shown` is a Python expression over one `row`. */
async function enriched(cwd, args, { envs = undefined, shown = 'row' } = {}) {
  const results = await runBoth(cwd, args, envs);
  for (const { status, stderr } of results) {
    assert.equal(status, 0, stderr);
    assert.match(stderr, /do not redistribute/);
  }
  const program = `
import json, sys, pyarrow.parquet as pq
cli, py = (pq.ParquetFile(f"{sys.argv[1]}/{name}.parquet").read() for name in ("cli", "py"))
assert cli.equals(py), (cli, py)
print(json.dumps([${shown} for row in cli.to_pylist()]))`;
  return { rows: runPython(program, [cwd]), logs: results.map((result) => result.stderr) };
}

async function assertBothRefuse(cwd, args, message, envs = undefined) {
  const before = readdirSync(cwd, { recursive: true });
  for (const { status, stderr } of await runBoth(cwd, args, envs)) {
    assert.equal(status, 2, stderr);
    assert.match(stderr, message);
  }
  assert.deepEqual(readdirSync(cwd, { recursive: true }), before);
}

const OPENING = 'row["messages"][0]["content"]';

describe('colloquy enrich and enrich.py', () => {
  it('restore prompts and personas, whatever their age, through repeat suffixes', async () => {
    const folder = localFiles();
    const hints = hintsFor({ prompts: { repeat: 2 } });
    await writeTable(join(folder, 'train.parquet'), pairs(['b-r1-r2', '08'], ['a-r1', '07']), hints);
    const { rows } = await enriched(folder, ['--in', 'train.parquet', ...LOCAL]);
    assert.deepEqual([rows.length, rows[0].messages[0].content, rows[0].persona_age], [2, 'Ask B', 9]);
    assert.deepEqual(rows[1], {
      prompt_id: 'a-r1',
      persona_uuid: '07',
      messages: [
        { role: 'user', content: 'Ask A' },
        { role: 'assistant', content: 'Sure.' },
      ],
      turns: 2,
      end_reason: 'max_turns',
      persona: 'A baker, tired.',
      persona_age: 41,
      persona_sex: null,
      persona_occupation: null,
      persona_city: 'Ely',
      persona_state: null,
    });
  });

  it('keep the order of a release in several files and many row groups', async () => {
    const prompts = Array.from({ length: 30_000 }, (_, id) => ({ prompt_id: id, prompt: `Ask ${id}` }));
    const folder = localFiles({ 'prompts.jsonl': jsonLines(prompts.toReversed()), 'out/release/README.md': '' });
    for (const [shard, range] of ['0, 25000', '0', '25000, 30000'].entries()) {
      const rows = `SELECT range::VARCHAR AS prompt_id, '07' AS persona_uuid, range || repeat('.', 5000) AS reply FROM range(${range})`;
      await writeTable(join(folder, `out/release/train-0000${shard}-of-00003.parquet`), rows, hintsFor());
    }
    const args = ['--in', 'out', '--prompts', 'prompts.jsonl', '--personas', 'personas.csv'];
    const { rows } = await enriched(folder, args, {
      shown: `${OPENING} + "/" + row["messages"][1]["content"].strip(".")`,
    });
    assert.ok(rows.length === 30_000 && rows.every((row, id) => row === `Ask ${id}/${id}`));
    const readBack = `SELECT count(DISTINCT messages[1].content)::INTEGER AS count FROM ${text(join(folder, 'cli.parquet'))}`;
    assert.deepEqual(await Database.with({}, (db) => db.one(readBack)), { count: 30_000 });
  });

  it('write an empty table for an empty release', async () => {
    const folder = localFiles();
    await writeTable(join(folder, 'train.parquet'), `${pairs(['a', '07'])} WHERE false`, hintsFor());
    assert.deepEqual((await enriched(folder, ['--in', 'train.parquet', ...LOCAL])).rows, []);
  });

  it('need no prompts for a release that is not redacted', async () => {
    const folder = localFiles();
    const rows = `SELECT 'z' AS prompt_id, '07' AS persona_uuid, 'Kept' AS opening`;
    await writeTable(join(folder, 'train.parquet'), rows, hintsFor({ redacted: false }));
    const args = ['--in', 'train.parquet', '--personas', 'personas.csv'];
    assert.deepEqual((await enriched(folder, args, { shown: OPENING })).rows, ['Kept']);
  });

  it('warn when local files are not those that the release was made from', async () => {
    const folder = localFiles();
    const sums = { prompts: { sha256: [sha256('another file')] }, personas: { sha256: [sha256(PERSONAS)] } };
    await writeTable(join(folder, 'train.parquet'), pairs(['a', '07']), hintsFor(sums));
    for (const { stderr } of await runBoth(folder, ['--in', 'train.parquet', ...LOCAL])) {
      assert.deepEqual(stderr.match(/These \w+ are not the very files/g), ['These prompts are not the very files']);
    }
  });

  it('restore only what format 1 sent to the model, and pass unknown columns and fields through', async () => {
    const said = (content) => ({ role: 'user', content });
    const folder = localFiles({
      'alpaca.jsonl': jsonLines(['one', 'two'].map((input) => ({ instruction: 'Spell it.', input }))),
      'chats.jsonl': jsonLines([{ prompt_id: sha256('Spell it.'), messages: [said('Spell it.'), said('Please.')] }]),
    });
    for (const [source, column] of [['alpaca.jsonl', 'instruction'], ['chats.jsonl']]) {
      const table = join(folder, 'train.parquet');
      const hints = text(JSON.stringify(hintsFor({ prompts: { column } })));
      const row = `SELECT sha256('Spell it.') AS prompt_id, '07' AS persona_uuid, ['mine'] AS prompt,
        [{role: 'user', content: NULL::VARCHAR, weight: 0}] AS messages`;
      await Database.with({}, (db) => db.run(`COPY (${row}) TO ${text(table)} (KV_METADATA {colloquy: ${hints}})`));
      const [{ messages, prompt }] = await enrichedByBoth(folder, table, source);
      assert.deepEqual([messages, prompt], [[{ ...said('Spell it.'), weight: 0 }], ['mine']]);
    }
  });

  it('fetch the commits that the release records, and then work offline', async () => {
    const hub = await startHub({ pageSize: 1 });
    const environment = { ...process.env };
    try {
      const shard = (question) => gzipSync(jsonLines([{ question, ticket: question.at(-1) }]));
      const files = { 'd/a-1.jsonl.gz': shard('Ask 1'), 'd/a-2.jsonl.gz': shard('Ask 2'), 'p.csv': PERSONAS };
      const revision = hub.put('acme/chat', files, { token: 'hf_test' });
      Object.assign(process.env, hub.env, { HF_TOKEN: 'hf_test', HF_HUB_OFFLINE: '0' });
      const folder = scratch();
      const table = await releaseFrom(folder, {
        prompts: { source: 'hf://datasets/acme/chat@main/d/a-*.gz', column: 'question', idColumn: 'ticket' },
        personas: { source: 'hf://datasets/acme/chat/p.csv' },
      });
      hub.put('acme/chat', { ...files, 'd/a-2.jsonl.gz': shard('Changed 2') }, { token: 'hf_test' });
      const homes = [scratch(), scratch()];
      const envs = (more) => homes.map((home) => ({ HF_ENDPOINT: hub.url, HF_HOME: home, ...more }));
      const args = ['--in', table];

      await assertBothRefuse(folder, args, /HF_TOKEN/, envs({}));
      await assertBothRefuse(folder, args, /HF_HUB_OFFLINE/, envs({ HF_HUB_OFFLINE: '1' }));
      const named = [...args, '--prompts', `hf://datasets/acme/chat@${revision}/d/*.gz`];
      for (const [flags, env] of [
        [args, { HF_TOKEN: 'hf_test' }],
        [args, { HF_HUB_OFFLINE: '1' }],
        [named, { HF_TOKEN: 'hf_test' }],
      ]) {
        const asked = hub.requests.length;
        assert.deepEqual((await enriched(folder, flags, { envs: envs(env), shown: OPENING })).rows, ['Ask 1', 'Ask 2']);
        if (flags === args) assert.equal(hub.requests.length > asked, 'HF_TOKEN' in env);
      }
      assert.ok(hub.requests.every((request) => !(request.storage && request.headers.authorization)));
    } finally {
      process.env = environment;
      await hub.close();
    }
  });

  it('name ids that they cannot restore, and sources that they cannot find', async () => {
    const folder = localFiles();
    const args = ['--in', 'train.parquet', ...LOCAL];
    await writeTable(join(folder, 'train.parquet'), pairs(['a', '07'], ['a-r1', '07']), hintsFor());
    await assertBothRefuse(folder, args, /prompts lack .*a-r1.*--prompts/);
    await assertBothRefuse(folder, ['--in', 'train.parquet'], /local files of prompts.*--prompts/);
    await writeTable(join(folder, 'train.parquet'), pairs(['a', '7']), undefined);
    await assertBothRefuse(folder, args, /personas lack .*7.*--personas/);
  });

  it('never replace an input, write into a release, or let a release name a local file', async () => {
    const folder = localFiles({ 'out/release/manifest.json': '{}', 'out/private/folder.json': '{}' });
    const table = 'out/release/train.parquet';
    await writeTable(join(folder, table), pairs(['a', '07']), { ...hintsFor(), personas: { source: 'personas.csv' } });
    await assertBothRefuse(folder, ['--in', 'out', ...LOCAL, '--out', table], /one of the inputs/);
    await assertBothRefuse(folder, ['--in', 'out', ...LOCAL, '--out', 'out/release/e.parquet'], /for publishing/);
    await assertBothRefuse(folder, ['--in', 'out', '--prompts', 'prompts.csv'], /metadata .* is damaged/);
    await assertBothRefuse(folder, ['--in', 'prompts.csv'], /Cannot read prompts\.csv/);
  });
});

describe('enrich.py', () => {
  const run = (program, args) =>
    runPython(`import json, runpy, sys\nscript = runpy.run_path(sys.argv[1])\n${program}`, [
      packagePath('assets', 'enrich.py'),
      ...args,
    ]);

  it("falls back on the job's default sources", () => {
    const { prompts, personas } = run('print(json.dumps(script["DEFAULT_HINTS"]))', []);
    assert.deepEqual([prompts.source, personas.source], [ULTRACHAT, NEMOTRON]);
  });
});
