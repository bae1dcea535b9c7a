import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, it } from 'mocha';
import { Database } from '../../../../core/storage/tables/database.ts';
import { text } from '../../../../core/storage/tables/sql.ts';
import { scratch } from '../../../support/scratch.ts';

describe('a database', () => {
  it('writes Parquet whose schema does not depend on whether its rows have nulls', () =>
    Database.with({}, async (db) => {
      const path = text(join(scratch(), 'rows.parquet'));
      await db.joinAsWritten();
      await db.run(`COPY (SELECT 'always' AS name, range AS n FROM range(3)) TO ${path}`);
      const columns = await db.all(
        `SELECT repetition_type AS kind FROM parquet_schema(${path}) WHERE type IS NOT NULL`,
      );
      assert.deepEqual(columns, [{ kind: 'OPTIONAL' }, { kind: 'OPTIONAL' }]);
    }));
});
