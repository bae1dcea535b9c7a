import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { usdOf } from '../../../../core/generate/job/cost.ts';
import { sumSpend } from '../../../../core/model/spend.ts';

const prices = { m: { input: 4, cachedInput: 1, output: 10 } };
const spend = (more = {}) => ({ model: 'm', calls: 1, input: 3e6, cachedInput: 1e6, output: 1e6, ...more });

describe('the cost of calls', () => {
  it('prices fresh input, cached input and output apart', () => assert.equal(usdOf([spend()], prices), 19));

  it('prices cache writes at 1.25 times the input, unless the job gives their price', () => {
    const written = [spend({ cacheWriteInput: 1e6 })];
    assert.equal(usdOf(written, prices), 20);
    assert.equal(usdOf(written, { m: { ...prices.m, cacheWriteInput: 8 } }), 23);
  });

  it('halves the flex tier', () => assert.equal(usdOf([spend({ tier: 'flex' })], prices), 9.5));

  it('takes the cost that a provider reports, with or without a price', () => {
    assert.equal(usdOf([spend({ billedUsd: 0, tier: 'flex' }), spend({ billedUsd: 2 })], prices), 2);
    assert.equal(usdOf([spend({ billedUsd: 2 })], {}), 2);
  });

  it('is unknown if a model has no price', () => {
    assert.equal(usdOf([spend(), spend({ model: 'constructor' })], prices), undefined);
    assert.equal(usdOf([], {}), undefined);
  });

  it('is the same after entries are summed, with the nulls that the ledger gives for absent fields', () => {
    const nulls = { cacheWriteInput: null, billedUsd: null, tier: null, estimated: null };
    const kinds = [{}, nulls, { cacheWriteInput: 1e6 }, { tier: 'flex' }, { billedUsd: 2 }, { estimated: true }];
    const entries = [...kinds, ...kinds].map(spend);
    const sums = sumSpend(entries);
    assert.deepEqual(
      sums.map(({ calls }) => calls),
      [6, 2, 2, 2],
    );
    assert.deepEqual([usdOf(entries, prices), usdOf(sums, prices)], [177, 177]);
  });
});
