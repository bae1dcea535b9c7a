import assert from 'node:assert/strict';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, it } from 'mocha';
import { csvPieces } from '../../../../core/combine/raw/csv-pieces.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { scratch } from '../../../support/scratch.ts';

describe('a raw CSV file', () => {
  it('gives each row once and under its own number, wherever it is cut', async () => {
    const cell = fc.string({ unit: fc.constantFrom('a', ',', '"', '\n', '\n\n', 'é') });
    const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
    const source = { columns: { size: 'text', body: 'text' } };
    await Database.with({}, (db) =>
      fc.assert(
        fc.asyncProperty(
          fc.array(cell),
          fc.constantFrom('\n', '\r\n', '\n\n'),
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
        { seed: 1, numRuns: 25 },
      ),
    );
  });
});
