import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { parseJob } from '../../../../core/generate/job/schema.ts';
import { checkEndpoints, needsUrl } from '../../../../core/generate/run/job-endpoints.ts';
import { generatedFolder } from '../../../support/generated-folder.ts';

// These only read the environment. No call is made.
const KEY_ONLY = { OPENAI_API_KEY: 'sk-unused' };
const LOCAL = { OPENAI_BASE_URL: 'http://localhost:8000/v1?api-key=secret' };
const job = parseJob({ output: 'o', model: 'm' });

describe("a job's endpoints", () => {
  it('are shown by host, without anything else of the URL', async () => {
    assert.deepEqual(await checkEndpoints(job, LOCAL), [
      { role: 'assistant', model: 'm', hosts: ['localhost:8000'] },
      { role: 'persona', model: 'm', hosts: ['localhost:8000'] },
    ]);
  });

  it('fall back to OpenAI only for a folder that is known to have started there', async () => {
    const startedWith = (env) => generatedFolder([], { run: { needsUrl: needsUrl(job, env) } });
    assert.equal((await checkEndpoints(job, KEY_ONLY, await startedWith(KEY_ONLY))).length, 2);
    for (const folder of [await startedWith(LOCAL), await generatedFolder([], { run: { format: 1 } })]) {
      await assert.rejects(checkEndpoints(job, KEY_ONLY, folder), /OPENAI_BASE_URL is not set/);
    }
  });
});
