import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, it } from 'mocha';
import { readJobFile } from '../../../../core/generate/job/job-file.ts';
import { scratch } from '../../../support/scratch.ts';

const HEAD = 'output: out\nmodel: m\n';
const read = async (content) => (await readJobFile(join(scratch({ 'job.yaml': content }), 'job.yaml'))).job;

describe('a job file', () => {
  it('keeps ids and names as they were typed, whatever YAML would take them for', async () => {
    const job = await read(
      'output: 2027\nmodel: 3.10\nrelease: { exclude: [0103, 1e3, 0x1F, true, 12345678901234567890], title: 1.0 }',
    );
    assert.deepEqual(
      [job.output, job.model, job.release.title, job.release.exclude],
      ['2027', '3.10', '1.0', ['0103', '1e3', '0x1F', 'true', '12345678901234567890']],
    );
  });

  it('takes numbers in quotes or with grouped digits, yes and no, and empty keys', async () => {
    const job = await read(
      `${HEAD}prompts:\n  repeat: "3"\n  limit:\nbudget:\n  tokens: 5,000,000\nrelease:\n  title:\n  redact: no\nprices:\n`,
    );
    assert.deepEqual(
      [job.prompts.repeat, job.prompts.limit, job.budget.tokens, job.release.title, job.release.redact, job.prices],
      [3, undefined, 5_000_000, undefined, false, {}],
    );
    await assert.rejects(read(`${HEAD}prices:\n  m:\n    input: 1,500\n    output: 1`), /"prices.m.input"/);
  });

  it("leaves the types of a role's body to YAML", async () => {
    const job = await read(`${HEAD}roles: { assistant: { body: { top_k: 40, think: false, stop: null, tag: "7" } } }`);
    assert.deepEqual(job.roles.assistant.body, { top_k: 40, think: false, stop: null, tag: '7' });
  });

  it('is read as Windows saves it', async () => {
    assert.equal((await read(Buffer.from(`\ufeff${HEAD.replaceAll('\n', '\r\n')}`, 'utf16le'))).model, 'm');
  });

  it('is read as it is pasted from a web page, and keeps the spaces inside its texts', async () => {
    const pasted = `\`\`\`yaml\n${HEAD}release:\n\u00a0\u00a0title:\u00a0Le\u00a0jeu\n\`\`\`\n`;
    assert.equal((await read(pasted)).release.title, 'Le\u00a0jeu');
  });

  it('is refused if an anchor refers to itself', async () => {
    await assert.rejects(read(`${HEAD}roles: { assistant: { body: &loop { again: *loop } } }`), {
      name: 'InputError',
      message: /contains itself/,
    });
  });
});
