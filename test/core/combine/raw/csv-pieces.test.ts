import assert from 'node:assert/strict';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, it } from 'mocha';
import { csvPieces } from '../../../../core/combine/raw/csv-pieces.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { scratch } from '../../../support/scratch.ts';

describe('a raw CSV file', () => {
  it('skips lines of spaces and mixed line endings, also across the blocks that it reads', async () => {
    const content = `body\r\na\n${' '.repeat(2_500_000)}\r\n"b\r\nc"\r\n${'d\r\n'.repeat(400_000)}`;
    const folder = scratch({ 'raw.csv': content });
    const file = { path: 'raw.csv', localPath: join(folder, 'raw.csv'), bytes: content.length };
    const reading = { source: { columns: { body: 'text' } }, scratch: folder, pieceBytes: 1e8 };
    const [{ query }] = await Array.fromAsync(csvPieces(file, reading));
    const counts = await Database.with({}, (db) =>
      db.all(`SELECT body, count(*)::INTEGER AS n FROM (${query}) GROUP BY 1 ORDER BY 1`),
    );
    assert.deepEqual(counts, [
      { body: 'a', n: 1 },
      { body: 'b\r\nc', n: 1 },
      { body: 'd', n: 400_000 },
    ]);
  });

  it('gives each row once and under its own number, wherever it is cut', async () => {
    const cell = fc.string({ unit: fc.constantFrom('a', ',', '"', '\n', '\n\n', 'é') });
    const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
    const source = { columns: { size: 'text', body: 'text' } };
    await Database.with({}, (db) =>
      fc.assert(
        fc.asyncProperty(
          fc.array(cell),
          fc.constantFrom('\n', '\r\n', '\r', '\n\n', '\r\n  \n'),
          fc.nat(40),
          async (cells, end, pieceBytes) => {
            const content = ['size,body', ...cells.map((text) => `5" wide,${quoted(text)}`), ''].join(end);
            const folder = scratch({ 'raw.csv': content });
            const file = { path: 'raw.csv', localPath: join(folder, 'raw.csv'), bytes: content.length };
            const rows = [];
            for await (const piece of csvPieces(file, { source, scratch: folder, pieceBytes })) {
              rows.push(...(await db.all(`SELECT _row::INTEGER AS row, size, body FROM (${piece.query})`)));
            }
            assert.deepEqual(
              rows,
              cells.map((body, at) => ({ row: at + 1, size: '5" wide', body })),
            );
          },
        ),
        { seed: 1, numRuns: 40 },
      ),
    );
  });
});
