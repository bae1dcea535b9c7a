import assert from 'node:assert/strict';
import { appendFileSync, readdirSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, it } from 'mocha';
import { isLocked } from '../../core/storage/folder/lock.ts';
import { assertWhole, holdCalls, LONG, midway, until, withProject } from '../support/project.ts';
import { stockServer } from '../support/temporal.ts';

describe('a run that is interrupted', () => {
  for (const signal of ['SIGINT', 'SIGTERM']) {
    it(
      `by ${signal} records the calls in flight, stops its server, and repeats nothing`,
      withProject(LONG, async (project) => {
        const { child, output, ended, release } = await midway(project);
        child.kill(signal);
        await until(() => output.stderr.includes('Stopping'));
        release();
        assert.equal((await ended).status, 130);
        assert.equal(await isLocked(project.path('out/private/server/alive.lock')), false);
        await assertWhole(project, await project.run());
      }),
    );
  }

  it(
    'by an outage of Temporal, longer than the SDK keeps a result, repeats nothing',
    withProject(LONG, async (project) => {
      const server = await stockServer(project.path('temporal.db'));
      try {
        const { output, ended, release } = await midway(project, 6, server.env);
        await server.kill();
        release();
        await until(() => output.stderr.includes('Waiting for the Temporal server'));
        await sleep(Number(process.env.OUTAGE_SECONDS ?? 12) * 1000);
        await server.start();
        await assertWhole(project, await ended);
      } finally {
        await server.close();
      }
    }),
  );

  it(
    'and then loses its Temporal database and half a ledger line keeps all that was saved',
    withProject({ job: { concurrency: 1 } }, async (project) => {
      const hold = holdCalls(({ body }) => body.messages[0].content.includes('number 4?'));
      project.endpoint.configure({ intercept: hold.intercept });
      const { child, ended } = project.start();
      await until(() => hold.held);
      child.kill('SIGKILL');
      process.kill(project.server().pid, 'SIGKILL');
      await ended;
      project.endpoint.configure({ intercept: undefined });
      rmSync(project.path('out/private/server'), { recursive: true });
      const [segment] = readdirSync(project.path('out/private/ledger'));
      appendFileSync(project.path('out/private/ledger', segment), '{"format":1,"run":1,"slot":4,"status":"done","spe');
      await assertWhole(project, await project.run());
    }),
  );

  it(
    'by a second generate on its folder is shared, not doubled',
    withProject(LONG, async (project) => {
      const first = await midway(project);
      const second = project.start();
      await until(() => second.output.stderr.includes('0/6'));
      first.release();
      await assertWhole(project, await first.ended);
      await assertWhole(project, await second.ended);
    }),
  );

  it(
    'by a revoked key says why it waits, on screen and in status, and fails no prompt',
    withProject({ simulator: { apiKey: 'another' }, env: { OPENAI_API_KEY: 'sk-revoked' } }, async (project) => {
      const { output, ended } = project.start();
      const { progress } = await until(async () => {
        const status = await project.status();
        return status.state === 'waiting' && status;
      });
      assert.match(progress.waitingFor, /endpoint default: .*key/);
      assert.match(output.stderr, /Waiting for endpoint default: .*key/);
      project.endpoint.configure({ apiKey: 'sk-revoked' });
      await assertWhole(project, await ended);
    }),
  );
});

describe('colloquy stop', () => {
  const FEW_AT_ONCE = { ...LONG, job: { concurrency: 2 } };

  it(
    'lets open conversations end and releases them; generate finishes later',
    withProject(FEW_AT_ONCE, async (project) => {
      const running = await midway(project, 2);
      const stopping = project.start(['stop', 'out']);
      await until(async () => (await project.status()).state === 'stopping');
      running.release();
      for (const { status, stdout } of [await stopping.ended, await running.ended]) {
        assert.equal(status, 3);
        assert.match(stdout, /Released 2 of 6[^]*4 not reached: the run was stopped/);
      }
      await assertWhole(project, await project.run());
    }),
  );

  it(
    'releases an interrupted run with no endpoint at hand, keeping its paid turns',
    withProject(FEW_AT_ONCE, async (project) => {
      const { child, output, ended, release } = await midway(project, 2);
      child.kill('SIGINT');
      await until(() => output.stderr.includes('Stopping'));
      release();
      await ended;
      const { status, stdout, stderr } = await project.run(['stop', 'out'], { OPENAI_BASE_URL: '' });
      assert.equal(status, 3, stderr);
      assert.match(stdout, /Released 0 of 6/);
      await assertWhole(project, await project.run());
    }),
  );
});
