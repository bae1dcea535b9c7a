import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'mocha';
import { runCli } from '../../support/cli.ts';
import { generatedFolder } from '../../support/generated-folder.ts';
import { jsonLines, scratch } from '../../support/scratch.ts';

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

  it('export passes on the options for mixing, decontaminating and rewriting', async () => {
    const cwd = scratch({
      'own.jsonl': jsonLines([{ prompt: 'Mine?', completion: 'Yes.' }]),
      'a.txt': 'Question number 0?',
      'b.txt': 'Question number 1?',
      'system.txt': 'Be kind.',
    });
    await generatedFolder([{}, {}, { turns: [{ content: 'Sure.', reasoningText: 'Hmm.' }] }], {
      path: join(cwd, 'run'),
    });
    const command = `export run own.jsonl --format sft --out a.jsonl --mix run=50%,own=50% --rows 2 --seed 3
      --decontaminate a.txt b.txt --system system.txt --reasoning think`;
    const { status, stderr } = await runCli(command.split(/\s+/), { cwd });
    assert.equal(status, 0, stderr);
    const lines = readFileSync(join(cwd, 'a.jsonl'), 'utf8').trim().split('\n');
    assert.deepEqual(
      lines
        .map((line) => JSON.parse(line).messages.map(({ content }) => content))
        .sort((a, b) => a[1].localeCompare(b[1])),
      [
        ['Be kind.', 'Mine?', 'Yes.'],
        ['Be kind.', 'Question number 2?', '<think>\nHmm.\n</think>\n\nSure.'],
      ],
    );
  });

  it('export ends with status 2 for a bad option or folder', async () => {
    const run = (...args) =>
      runCli(['export', scratch(), '--format', 'sft', '--out', 'a.jsonl', ...args], { cwd: scratch() });
    const [share, folder] = await Promise.all([run('--holdout', '10', '--mix', 'a=50%', '--mix', 'b=20%'), run()]);
    assert.deepEqual([share.status, folder.status], [2, 2]);
    assert.match(share.stderr, /add up to 70%/);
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
