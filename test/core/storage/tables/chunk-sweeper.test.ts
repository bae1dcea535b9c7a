import assert from 'node:assert/strict';
import { runInNewContext } from 'node:vm';
import { describe, it } from 'mocha';
import { Database } from '../../../../core/storage/tables/database.ts';

describe('streaming a result', () => {
  it('collects garbage once memory that V8 cannot see has grown', () =>
    Database.with({}, async (db) => {
      const chunks = db.chunks('FROM range(5000)');
      await chunks.next();
      const garbage = new WeakRef({});
      await db.run(`CREATE TABLE large AS SELECT repeat('x', 2000) || range AS body FROM range(250000)`);
      await chunks.next();
      assert.equal(garbage.deref(), undefined);
      assert.equal(runInNewContext('typeof gc'), 'undefined');
      await chunks.return();
    }));
});
