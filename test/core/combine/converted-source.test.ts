import assert from 'node:assert/strict';
import { readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'mocha';
import { sourceNamed } from '../../../core/combine/catalog.ts';
import { convertFiles } from '../../../core/combine/convert-files.ts';
import { localFiles } from '../../../core/combine/source-files.ts';
import { confinedAccess, openAccess } from '../../../core/storage/folder/file-access.ts';
import { textList } from '../../../core/storage/tables/sql.ts';
import { jsonLines, scratch } from '../../support/scratch.ts';
import { combineInto, query, releasedRows } from './combine-folder.ts';
import { chatbot_arena_33k } from './fixtures/arenas.ts';
import { a, csv, gz, parquet, rawFolder, u } from './fixtures/containers.ts';
import * as conversations from './fixtures/conversations.ts';

const DOLLY = 'databricks-dolly-15k.jsonl';
const SHARECHAT = 'grok_results_final_language_filtered.csv';
const good = { instruction: 'Hi', context: '', response: 'Hello' };
const said = (from) => ({ conversations: [{ from, value: 'Hi' }] });
const line = (url, message_index, role) => ({ url, message_index, role, plain_text: 'Hi' });
const convert = (name, files) => combineInto([name], rawFolder({ [name]: files }));
const tallyOf = async (name, files) => (await convert(name, files)).converted[0].tally;
const refuses = (name, files, message) => assert.rejects(convert(name, files), { name: 'InputError', message });

describe('a row that is not understood', () => {
  it('is dropped under its reason, and reported with its file and row', async () => {
    const file = 'sg_90k_part2.json';
    const tally = await tallyOf('sharegpt52k', {
      [file]: JSON.stringify([said('human'), said('tool'), {}, { conversations: [{ from: 'gpt', text: 'x' }] }]),
    });
    assert.deepEqual(tally, {
      raw: 4,
      written: 1,
      merged: 0,
      rows: 1,
      dropped: { 'unknown layout': 2, 'unknown role': 1 },
      problems: [
        { file, row: 2, problem: 'unknown role: "tool"' },
        { file, row: 3, problem: 'unknown layout: the conversation is missing, or not in its usual form' },
        { file, row: 4, problem: 'unknown layout: the text of a message is missing' },
      ],
    });
  });

  it('may be a vote with an unknown or a missing winner', async () => {
    const [
      [
        file,
        {
          rows: [vote],
        },
      ],
    ] = Object.entries(chatbot_arena_33k.files);
    const { problems } = await tallyOf('chatbot_arena_33k', {
      [file]: parquet([vote, { ...vote, winner: null }, { ...vote, winner: 'heron' }]),
    });
    assert.deepEqual(problems, [
      { file, row: 2, problem: 'unknown winner: ""' },
      { file, row: 3, problem: 'unknown winner: "heron"' },
    ]);
  });

  it('takes the rest of its conversation with it', async () => {
    const tally = await tallyOf('sharechat', {
      [SHARECHAT]: csv([line('x', '1', 'user'), line('y', '1', 'user'), line('x', '2', 'tool')]),
    });
    assert.deepEqual(
      [tally.dropped, tally.problems],
      [{ 'unknown role': 2 }, [{ file: SHARECHAT, row: 3, problem: 'unknown role: "tool"' }]],
    );
  });

  it('fails its source when there is no other', () =>
    refuses(
      'hh_rlhf',
      { 'helpful-base/test.jsonl.gz': gz([{ chosen: '\n\nHuman: Hi', rejected: 'User: Hi' }]) },
      /test.jsonl.gz, row 1: unknown layout: side B/,
    ));
});

describe('a file that cannot be read', () => {
  const dolly = (third, message) =>
    refuses(
      'dolly_15k',
      {
        [DOLLY]: Buffer.concat([
          Buffer.from(`${jsonLines([good, good])}\n`),
          Buffer.from(third),
          Buffer.from(`\n${jsonLines([good])}`),
        ]),
      },
      message,
    );

  it('is named with the row at fault', async () => {
    await dolly('{"instruction": "cut', /databricks-dolly-15k.jsonl: row 3 is not JSON/);
    await dolly('["Hi"]', /row 3 has an unknown layout/);
    await dolly(
      JSON.stringify({ ...good, response: [{ text: 'Hello' }] }),
      /row 3 has an unknown layout: response is a list or an object/,
    );
    await dolly(Buffer.from(JSON.stringify({ ...good, response: 'café' }), 'latin1'), /row 3 is not UTF-8/);
    await refuses(
      'sharechat',
      { [SHARECHAT]: `${csv([line('x', '1', 'user')])}x,2\n` },
      /filtered.csv: row 2 is not valid CSV/,
    );
  });

  it('is named when it is cut short, empty, or lacks a column', async () => {
    await refuses(
      'sharegpt52k',
      { 'sg_90k_part1.json': JSON.stringify([said('human')]).slice(0, -1) },
      /part1.json: .*cut short/,
    );
    await refuses('helpsteer', { 'train.jsonl.gz': gz([good]).subarray(0, 30) }, /train.jsonl.gz: unexpected end/);
    await refuses('dolly_15k', { [DOLLY]: '' }, /its files are empty/);
    await refuses(
      'no_robots',
      { 'data/train-0.parquet': 'version https://git-lfs' },
      /Cannot read data\/train-0.parquet/,
    );
    await refuses(
      'no_robots',
      { 'data/train-0.parquet': parquet([{ messages: [{ role: 'user', text: 'Hi' }] }]) },
      /no column messages\[\].content/,
    );
    await refuses(
      'no_robots',
      { 'data/train-0.parquet': parquet([{ messages: [u(['Hi'])] }]) },
      /content is VARCHAR\[\]/,
    );
    await refuses('sharechat', { [SHARECHAT]: 'url;role\nx;user\n' }, /no column message_index, only: url \| role/);
  });
});

describe('converting a source', () => {
  it('keeps text that merely looks like JSON, from a file with a byte-order mark and CRLF', async () => {
    const lines = jsonLines([{ ...good, response: '{"a":[1]}' }]).replace('\n', '\r\n\r\n');
    const { folder } = await convert('dolly_15k', { [DOLLY]: `\ufeff${lines}` });
    assert.deepEqual(
      (await releasedRows(folder.release, 'dolly_15k')).map((row) => row.messages),
      [[u('Hi'), a('{"a":[1]}')]],
    );
  });

  it('gives the same rows and ids however its files are cut', async () => {
    const names = ['sharegpt52k', 'lmsys_chat_1m', 'studychat', 'sharechat'];
    const raw = rawFolder({
      ...Object.fromEntries(names.map((name) => [name, { ...conversations }[name].files])),
      sharechat: {
        [SHARECHAT]: csv(
          Array.from({ length: 12 }, (_, at) => line(`u${at % 5}`, `${12 - at}`, at % 2 ? 'llm' : 'user')),
        ),
      },
    });
    for (const name of names) {
      const { files } = await localFiles(sourceNamed(name), raw, openAccess('.'));
      const [whole, cut] = await Promise.all(
        [undefined, 60].map(async (pieceBytes) => {
          const folder = scratch();
          const batches = await convertFiles(sourceNamed(name), files, folder, { pieceBytes });
          const paths = batches.flatMap(({ id, shards }) => shards.map(({ path }) => join(folder, id, path)));
          return {
            paths,
            tallies: batches.map(({ tally }) => tally),
            rows: await query(`FROM read_parquet(${textList(paths)}) ORDER BY 1`),
          };
        }),
      );
      assert.ok(cut.paths.length > whole.paths.length, name);
      assert.deepEqual([cut.rows, cut.tallies], [whole.rows, whole.tallies]);
    }
  });

  it('keeps the order of a CSV file whose groups are adjacent, and never cuts a group', async () => {
    const rows = Array.from({ length: 12 }, (_, at) => ({
      ...line(`u${at >> 2}`, `${at % 4}`, 'user'),
      plain_text: `${at}`,
    }));
    const raw = rawFolder({ sharechat: { [SHARECHAT]: csv(rows).replace('u1,2', '"u1",2') } });
    const { files } = await localFiles(sourceNamed('sharechat'), raw, openAccess('.'));
    const folder = scratch();
    const [{ id, shards }] = await convertFiles(sourceNamed('sharechat'), files, folder, { pieceBytes: 2 });
    const chats = await query(`FROM read_parquet(${textList(shards.map(({ path }) => join(folder, id, path)))})`);
    assert.equal(shards.length, 3);
    assert.deepEqual(
      chats.map(({ messages }) => messages.map(({ content }) => content).join()),
      ['0,1,2,3', '4,5,6,7', '8,9,10,11'],
    );
  });

  it('counts a time that could be read in two ways, and keeps its row', async () => {
    const tally = await tallyOf('sharechat', {
      [SHARECHAT]: csv([{ ...line('x', '1', 'user'), created_at: '01/02/2024' }]),
    });
    assert.deepEqual([tally.rows, tally.droppedParts], [1, { 'a time in an unknown format': 1 }]);
  });

  it('reads a CSV file with a space after each comma', async () => {
    const typed = 'url, message_index, role, plain_text\nx, 1, user, "Tea, please"\nx, 2, llm, Yes\n';
    const { folder } = await convert('sharechat', { [SHARECHAT]: typed });
    assert.deepEqual((await releasedRows(folder.release, 'sharechat'))[0].messages, [u('Tea, please'), a('Yes')]);
  });

  it('reads a CSV file as a spreadsheet saves it', async () => {
    const lines = ['Shared chats', '', 'URL;Message Index;Role;Plain Text', 'x;1;user;"Tea; or café?"', ''];
    const { folder } = await convert('sharechat', {
      [SHARECHAT]: Buffer.from(`\ufeff${lines.join('\r\n')}`, 'utf16le'),
    });
    assert.deepEqual((await releasedRows(folder.release, 'sharechat'))[0].messages, [u('Tea; or café?')]);
  });

  it('continues from the files that it finished, and converts a changed one afresh', async () => {
    const rated = { prompt: 'Hi', response: 'Hello' };
    const raw = rawFolder({ helpsteer: { 'train.jsonl.gz': gz([rated]), 'validation.jsonl.gz': 'broken' } });
    const path = scratch();
    await assert.rejects(combineInto(['helpsteer'], raw, { path }), /validation.jsonl.gz/);
    const home = join(path, 'private', 'sources', 'helpsteer');
    const finished = join(home, readdirSync(home)[0], '0.parquet');
    const { mtimeMs } = statSync(finished);
    for (const rows of [[rated], [rated, rated]]) {
      writeFileSync(join(raw, 'helpsteer', 'validation.jsonl.gz'), gz(rows));
      const { folder, stats } = await combineInto(['helpsteer'], raw, { path });
      assert.deepEqual(stats.sources[0].splits, { train: 1, validation: rows.length });
      assert.equal(statSync(join(folder.release, 'data/helpsteer/train-00000-of-00001.parquet')).mtimeMs, mtimeMs);
      assert.equal(readdirSync(home).length, 3);
    }
  });

  it("does not follow a raw file that links outside a worker's folder", async () => {
    const data = scratch({ 'raw/dolly_15k/README.md': '' });
    symlinkSync(join(scratch({ [DOLLY]: jsonLines([good]) }), DOLLY), join(data, 'raw', 'dolly_15k', DOLLY));
    await assert.rejects(combineInto(['dolly_15k'], 'raw', { access: confinedAccess(data) }), /leads outside/);
    assert.equal((await combineInto(['dolly_15k'], 'raw', { access: openAccess(data) })).stats.rows, 1);
  });
});
