import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'mocha';
import { runCli } from '../../support/cli.ts';
import { generatedFolder } from '../../support/generated-folder.ts';
import { scratch } from '../../support/scratch.ts';

describe('colloquy export and report', () => {
  it('export prints what it wrote and left out, and warns of simulated text', async () => {
    const cwd = scratch();
    const conversations = [{ turns: [{ content: 'Filler.', simulated: true }] }, {}, {}, { reached: false }];
    const { path } = await generatedFolder(conversations, { path: join(cwd, 'red\u001b[31m') });
    const where = ['--where', `prompt_id <> 'p1'`, '--where', `prompt_id <> 'p2'`];
    const { status, stdout, stderr } = await runCli(
      ['export', path, '--format', 'sft', '--out', 'new/a.jsonl', ...where],
      { cwd },
    );
    assert.equal(status, 0, stderr);
    assert.deepEqual(stdout.split(/\s*\n\s*/), [
      `Wrote 1 row to ${join(cwd, 'new/a.jsonl')}`,
      'Left out:',
      '2  not matched by --where',
      '1  not reached',
      '',
    ]);
    assert.ok(stderr.includes('simulator, not a model, wrote 1 conversation of red\\u001b[31m.'));
  });

  it('export ends with status 2 for a bad option or folder', async () => {
    const run = (...args) =>
      runCli(['export', scratch(), '--format', 'sft', '--out', 'a.jsonl', ...args], { cwd: scratch() });
    const [share, folder] = await Promise.all([run('--holdout', '10'), run()]);
    assert.deepEqual([share.status, folder.status], [2, 2]);
    assert.match(share.stderr, /0\.05 or 5%/);
    assert.match(folder.stderr, /is not a Colloquy output folder/);
  });

  it("report prints the page's path", async () => {
    const folder = await generatedFolder([{}]);
    const { status, stdout } = await runCli(['report', folder.path, '--compare', folder.path]);
    assert.deepEqual([status, stdout], [0, `${folder.private('report.html')}\n`]);
    assert.ok(existsSync(stdout.trim()));
  });
});
