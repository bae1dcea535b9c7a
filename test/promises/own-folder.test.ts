import assert from 'node:assert/strict';
import { cpSync, existsSync, renameSync } from 'node:fs';
import { after, before, describe, it } from 'mocha';
import { assertWhole, LONG, midway, project as another, turnsIn, until, withProject } from '../support/project.ts';
import { stockServer } from '../support/temporal.ts';

/** Leaves six open conversations, each with three recorded turns. */
async function interruptMidway(project, env) {
  const { child, output, ended, release } = await midway(project, 6, env);
  child.kill('SIGINT');
  await until(() => output.stderr.includes('Stopping'));
  release();
  await ended;
}

describe('a run is tied to its folder', () => {
  let server;
  before(async () => (server = await stockServer()));
  after(() => server.close());

  it(
    'so on a cluster a copy is independent, a moved folder continues, and neither pays for a recorded turn',
    withProject(LONG, async (project) => {
      await interruptMidway(project, server.env);
      const recorded = project.endpoint.books().served;
      cpSync(project.path('out'), project.path('copy'), { recursive: true });
      project.setJob({ output: 'copy', release: { redact: false } });
      const copy = await project.run(undefined, server.env);
      assert.equal(copy.status, 0, copy.stderr);
      assert.equal(existsSync(project.path('out/release')), false);

      renameSync(project.path('out'), project.path('moved'));
      project.setJob({ output: 'moved' });
      const moved = await project.run(undefined, server.env);
      assert.equal(moved.status, 0, moved.stderr);
      const [copied, original] = [await project.rows('copy'), await project.rows('moved')];
      assert.deepEqual(
        [copied[0].messages[0].content, original[0].messages[0].content],
        ['How would I repair wobbly table number 0?', null],
      );
      assert.equal(project.endpoint.books().served, turnsIn(copied) + turnsIn(original) - recorded);
    }),
  );

  it(
    'so two commands on one cluster each call only their own endpoint',
    withProject({ ...LONG, prompts: 20 }, async (first) => {
      const second = await another({ ...LONG, prompts: 20 });
      try {
        const runs = await Promise.all([first, second].map((project) => midway(project, 5, server.env)));
        for (const { release } of runs) release();
        await assertWhole(first, await runs[0].ended, 20);
        await assertWhole(second, await runs[1].ended, 20);
      } finally {
        await second.close();
      }
    }),
  );

  it(
    'so moving the folder during the run stops it with the reason, and it continues in its new place',
    withProject({ ...LONG, prompts: 8, job: { concurrency: 6 } }, async (project) => {
      const { ended, release } = await midway(project);
      renameSync(project.path('out'), project.path('moved'));
      release();
      const { status, stderr } = await ended;
      assert.deepEqual([status, existsSync(project.path('out'))], [1, false], stderr);
      assert.match(stderr, /was moved, removed or replaced during the run/);
      renameSync(project.path('moved'), project.path('out'));
      await assertWhole(project, await project.run(), 8);
    }),
  );
});
