import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, describe, it } from 'mocha';
import { resumeLimits } from '../../../../core/generate/run/learned-limits.ts';
import { Models } from '../../../../core/model/models.ts';
import { startSimulator } from '../../../../core/model/simulator/simulator.ts';
import { OutputFolder } from '../../../../core/storage/folder/output-folder.ts';
import { until } from '../../../support/project.ts';
import { scratch } from '../../../support/scratch.ts';

describe('a restarted worker', () => {
  const request = { model: 'm', maxTokens: 100, messages: [{ role: 'user', content: 'How do I boil an egg?' }] };
  let endpoint;
  before(async () => (endpoint = await startSimulator({ replyBytes: 50 })));
  after(() => endpoint.close());

  async function start(stored, model = 'm') {
    const folder = new OutputFolder(scratch({ 'private/limits.json': stored }));
    const models = new Models({ env: { OPENAI_BASE_URL: endpoint.url } });
    const save = await resumeLimits(folder, models);
    await models.call({ ...request, model }, { endpoint: 'default', onSpend: () => {} });
    return {
      limit: Object.values(models.limits)[0],
      save,
      read: () => readFileSync(folder.private('limits.json'), 'utf8'),
    };
  }

  it('begins one step below the limit it had, if that was lately and for the same model', async () => {
    const idle = new OutputFolder(scratch({ 'private/limits.json': 'kept' }));
    const saveIdle = await resumeLimits(idle, new Models({ env: {} }));
    const first = await start('');
    assert.equal(first.limit, 16);
    const saved = await until(async () => (await first.save(), first.read()));
    assert.doesNotMatch(saved, /127\.0/);
    await saveIdle();
    assert.equal(
      readFileSync(idle.private('limits.json'), 'utf8'),
      'kept',
      'one that made no call has nothing to save',
    );

    const { limits, ...rest } = JSON.parse(saved);
    const reached = { ...rest, limits: { [Object.keys(limits)[0]]: 900 } };
    assert.equal((await start(JSON.stringify(reached))).limit, 300);
    assert.equal((await start(JSON.stringify(reached), 'another')).limit, 16);
    assert.equal((await start(JSON.stringify({ ...reached, at: rest.at - 3_600_000 }))).limit, 16);
  });
});
