import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { describe, it } from 'mocha';
import { LONG, midway, promptRows, until, withProject } from '../support/project.ts';

describe('money', () => {
  it(
    'is shown as it is spent, before any conversation has closed',
    withProject(LONG, async (project) => {
      const { ended, release } = await midway(project);
      const { inputTokens, outputTokens } = project.endpoint.books();
      await until(async () => (await project.status()).progress?.tokens === inputTokens + outputTokens);
      release();
      assert.match((await ended).stderr, /assistant, persona: m at 127\.0\.0\.1:\d+/);
    }),
  );

  it(
    'stays within the budget when short chats give way to endless ones, whose turns are kept for the next run',
    withProject({ prompts: 120, job: { budget: { tokens: 600_000 } } }, async ({ run, setJob, status, endpoint }) => {
      const answered = [];
      endpoint.configure({
        intercept({ body, role }) {
          const number = Number(/number (\d+)/.exec(JSON.stringify(body.messages))[1]);
          const turn = `${role} ${body.messages.length} of ${number}`;
          answered.push({ turn, tokens: number < 60 ? 200 : 8000 });
          const content =
            role === 'persona' ? JSON.stringify({ message: `Then ${turn}.`, done: number < 60 }) : `Try ${turn}.`;
          const usage = { prompt_tokens: 100, completion_tokens: answered.at(-1).tokens - 100 };
          return { body: { choices: [{ message: { content }, finish_reason: 'stop' }], usage } };
        },
      });
      for (const tokens of [600_000, 1_200_000]) {
        setJob({ budget: { tokens } });
        const { status: exit, stdout } = await run();
        assert.equal(exit, 3);
        assert.match(stdout, /not reached: the budget is spent/);
        const spent = answered.reduce((sum, call) => sum + call.tokens, 0);
        assert.equal((await status()).summary.tokens, spent);
        assert.ok(spent < 1.02 * tokens && spent > 0.9 * tokens, `${spent} of ${tokens}`);
      }
      assert.equal(new Set(answered.map(({ turn }) => turn)).size, answered.length);
    }),
  );

  it(
    'goes to every prompt before any repeat, and a row that --redo cannot yet replace stays in the release',
    withProject(
      { prompts: [...promptRows(5), { prompt_id: '{0103}', prompt: 'Why does it creak?' }] },
      async (project) => {
        const { run, setJob, rows, path, endpoint } = project;
        const job = { maxMessages: 2, prompts: { source: 'prompts.jsonl', repeat: 50 } };
        setJob({ ...job, budget: { tokens: 1500 } });
        await run();
        const first = await rows();
        assert.ok(first.length >= 6 && first.length < 30, `${first.length} rows`);
        assert.equal(first.filter((row) => row.prompt_id.endsWith('-r1')).length, 6);

        writeFileSync(path('redo.txt'), '{0103}-r1\n');
        const { served } = endpoint.books();
        const unpaid = await run(['generate', 'job.json', '--redo', 'redo.txt']);
        assert.match(
          unpaid.stdout,
          /1 that --redo listed still have their earlier text: the budget is spent/,
          unpaid.stderr,
        );
        assert.deepEqual([await rows(), endpoint.books().served], [first, served]);

        setJob({ ...job, release: { exclude: ['p1', 'p9'] } });
        const unknown = await run();
        assert.deepEqual([unknown.status, /release.exclude lists 1 id .* "p9"/.test(unknown.stderr)], [2, true]);
      },
    ),
  );
});
