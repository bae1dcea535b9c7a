import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync, rmSync } from 'node:fs';
import * as fc from 'fast-check';
import { describe, it } from 'mocha';
import { openLedger } from '../../../../core/generate/ledger/ledger-tables.ts';
import { promptStates } from '../../../../core/generate/ledger/prompt-states.ts';
import { listSegments } from '../../../../core/generate/ledger/segments.ts';
import { LedgerTail } from '../../../../core/generate/ledger/tail.ts';
import { LedgerWriter } from '../../../../core/generate/ledger/writer.ts';
import { FolderGoneError } from '../../../../core/storage/folder/output-folder.ts';
import { packagePath } from '../../../../core/package.ts';
import { OutputFolder } from '../../../../core/storage/folder/output-folder.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { ledgerRecord } from '../../../support/generated-folder.ts';
import { scratch } from '../../../support/scratch.ts';

async function ledgerOf(records) {
  const folder = new OutputFolder(scratch());
  const { id } = await folder.create('generate');
  const writer = () => new LedgerWriter(folder, 1, id);
  const first = writer();
  await Promise.all(records.map((record) => first.append(record)));
  return { folder, id, writer };
}

const read = (folder) =>
  Database.with({}, async (db) => {
    const ledger = await openLedger(db, folder);
    const states = await promptStates(db, ledger, { purpose: 'queue' });
    return {
      ...ledger,
      kept: await db.all(
        `SELECT promptId, turns[1].content AS text FROM ledger SEMI JOIN ${states} USING (id) ORDER BY promptId`,
      ),
    };
  });
const version = (text, fields) => ledgerRecord({ turns: [text, 'Bye.'], ...fields });

describe('the ledger', () => {
  it('keeps one text a prompt by a rule that ignores the order of the lines', async () => {
    const records = [
      version('failed earlier', { savedAt: 1, failure: { kind: 'k', cause: 'c' } }),
      version('first finished', { savedAt: 2 }),
      version('after a reset', { savedAt: 3 }),
      version('short', { promptId: 'q', status: 'open', savedAt: 9, turns: ['short'] }),
      version('long', { promptId: 'q', status: 'open', savedAt: 5, turns: ['long', 'More?', 'Yes.'] }),
      version('voided', { promptId: 'r', savedAt: 1 }),
      version('redone', { promptId: 'r', savedAt: 2, edition: 1 }),
    ];
    await fc.assert(
      fc.asyncProperty(fc.shuffledSubarray(records, { minLength: records.length }), async (shuffled) => {
        const { kept } = await read((await ledgerOf(shuffled)).folder);
        assert.deepEqual(
          kept.map(({ text }) => text),
          ['first finished', 'long', 'redone'],
        );
      }),
      { seed: 1, numRuns: 8 },
    );
  });

  it('counts the cost of an execution once, however often it was saved', async () => {
    const once = version('a');
    const { spend } = await read((await ledgerOf([once, { ...once, id: 'again' }, version('a reset')])).folder);
    assert.equal(spend[0].calls, 4);
  });

  it('passes over a torn last write, and loses nothing written after it', async () => {
    const { folder, writer } = await ledgerOf([version('before')]);
    appendFileSync(
      (await listSegments(folder))[0].path,
      JSON.stringify(version('torn', { promptId: 'torn' })).slice(0, 300),
    );
    await writer().append(version('after', { promptId: 'q' }));
    const { kept, unreadableLines } = await read(folder);
    assert.deepEqual([kept.map(({ text }) => text), unreadableLines], [['before', 'after'], 1]);
  });

  it('acknowledges only what is whole when the disk fills, and then goes on', async () => {
    const { folder, id } = await ledgerOf([]);
    const program = `
      const [{ LedgerWriter }, { OutputFolder }] = await Promise.all(['generate/ledger/writer', 'storage/folder/output-folder'].map((name) => import(process.argv[1] + name + '.js')));
      const writer = new LedgerWriter(new OutputFolder(process.argv[2]), 1, process.argv[3]);
      for (let n = 10; n < 30; n++) await writer.append({ ...JSON.parse(process.argv[4]), id: 'i' + n, promptId: 'p' + n }).then(() => console.log('p' + n), () => {});`;
    const args = [
      process.execPath,
      '--input-type=module',
      '-e',
      program,
      packagePath('dist/core/'),
      folder.path,
      id,
      JSON.stringify(version('x')),
    ];
    const acknowledged = execFileSync('bash', ['-c', 'ulimit -f 4; exec "$@"', '-', ...args])
      .toString()
      .trim()
      .split('\n');
    assert.ok(acknowledged.length > 8 && acknowledged.length < 20, `${acknowledged.length} of 20 were acknowledged`);
    assert.deepEqual(
      (await read(folder)).kept.map(({ promptId }) => promptId),
      acknowledged,
    );
  });

  it('stores any text', async () => {
    const { kept } = await read((await ledgerOf([version('a\u2028b\n\0 ,"promptId": \ud83d')])).folder);
    assert.equal(kept[0].text, 'a\u2028b\n\0 ,"promptId": \ufffd');
  });

  it('is followed line by line, whoever writes it', async () => {
    const { folder, writer } = await ledgerOf([version('x'.repeat(3_000_000), { slot: 4 })]);
    const slots = [];
    const tail = new LedgerTail(folder, 1, ({ slot }) => slots.push(slot));
    await tail.catchUp();
    await writer().append(version('y', { slot: 7 }));
    await Promise.all([tail.catchUp(), tail.catchUp()]);
    assert.deepEqual(slots, [4, 7]);
  });

  it('takes nothing meant for a folder that was deleted and begun again', async () => {
    const { folder, writer } = await ledgerOf([]);
    rmSync(folder.path, { recursive: true });
    await folder.create('generate');
    await assert.rejects(writer().append(version('stray')), FolderGoneError);
  });

  it('refuses a later format', async () => {
    await assert.rejects(read((await ledgerOf([version('x', { format: 3 })])).folder), /later Colloquy/);
  });
});
