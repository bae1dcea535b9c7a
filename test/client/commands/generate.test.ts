import assert from 'node:assert/strict';
import { appendFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, it } from 'mocha';
import { promptRows, turnsIn, withProject } from '../../support/project.ts';
import { jsonLines } from '../../support/scratch.ts';

const ids = (rows) => rows.map((row) => row.prompt_id);

describe('colloquy generate', () => {
  it(
    'makes one call a turn, releases in input order, and has nothing to do when run again',
    withProject({ job: { maxMessages: 6 }, prompts: 12 }, async ({ run, rows, endpoint, path }) => {
      const first = await run();
      assert.equal(first.status, 0, first.stderr);
      assert.match(first.stdout, /^Released 12 of 12 conversations/);
      assert.match(first.stderr, /Left out: 1 persona under 18[^]*Web UI: +http:\/\/127\.0\.0\.1:\d+/);
      const released = await rows();
      assert.deepEqual(ids(released), ids(promptRows(12)));
      assert.deepEqual(new Set(released.map((row) => row.persona_uuid)), new Set(['a', 'b']));
      assert.deepEqual(
        new Set(released.map((row) => `${row.end_reason} ${row.turns}`)),
        new Set(['resolved 3', 'resolved 5', 'max_turns 6']),
      );
      assert.equal(endpoint.books().requests, turnsIn(released));

      const bytes = readFileSync(path('out/release/train.parquet'));
      assert.equal((await run()).status, 0);
      assert.equal(endpoint.books().requests, turnsIn(released));
      assert.deepEqual(readFileSync(path('out/release/train.parquet')), bytes);
    }),
  );

  it(
    'refuses bad input with status 2, before any call or any change on disk',
    withProject({}, async ({ run, setJob, endpoint, dir, path }) => {
      writeFileSync(path('empty.jsonl'), '{"prompt": " "}\n');
      const before = readdirSync(dir);
      for (const [changes, message, env] of [
        [{ modle: 'm' }, /modle/],
        [{ prompts: { source: 'absent.jsonl' } }, /absent\.jsonl/],
        [{ prompts: { source: 'prompts.jsonl', column: 'question' } }, /question[^]*prompt_id/],
        [{ prompts: { source: 'empty.jsonl' } }, /no prompts/i],
        [{ personas: { source: 'personas.jsonl', minAge: 99 } }, /minAge/],
        [{}, /No endpoint is configured/, { OPENAI_BASE_URL: '' }],
      ]) {
        setJob(changes);
        const { status, stdout, stderr } = await run(undefined, env);
        assert.deepEqual([status, stdout], [2, ''], stderr);
        assert.match(stderr, message);
        assert.doesNotMatch(stderr, /\n +at /);
      }
      assert.deepEqual([readdirSync(dir), endpoint.books().requests], [before, 0]);
    }),
  );

  it(
    'continues for a larger limit and appended prompts, redoes what is listed, and refuses another dataset',
    withProject({ prompts: 4 }, async ({ run, rows, setJob, endpoint, path }) => {
      setJob({ prompts: { source: 'prompts.jsonl', limit: 2 } });
      await run();
      const begun = await rows();
      assert.deepEqual(ids(begun), ['p0', 'p1']);

      setJob({ seed: 1 });
      const refused = await run();
      assert.equal(refused.status, 2);
      assert.match(refused.stderr, /seed/);

      setJob({});
      appendFileSync(path('prompts.jsonl'), jsonLines(promptRows(5).slice(4)));
      writeFileSync(path('redo.txt'), 'p1\n');
      assert.equal((await run(['generate', 'job.json', '--redo', 'redo.txt'])).status, 0);
      const all = await rows();
      assert.deepEqual(ids(all), ids(promptRows(5)));
      assert.deepEqual(all[0], begun[0]);
      assert.equal(endpoint.books().served, turnsIn(all) + turnsIn([begun[1]]));
    }),
  );

  it(
    'excludes ids from a list too long for a payload or from a file, and lets its worker read only what the job names',
    withProject(
      {
        prompts: Array.from({ length: 35_000 }, (_, n) => ({
          prompt_id: `${n}`.padStart(64, '0'),
          prompt: `Why ${n}?`,
        })),
      },
      async ({ run, rows, setJob, path, read }) => {
        const all = Array.from({ length: 35_000 }, (_, n) => `${n}`.padStart(64, '0'));
        writeFileSync(path('exclude.txt'), `prompt_id\r\n${all[0]}\r\n`);
        for (const [exclude, kept] of [
          [all.slice(1), all[0]],
          ['exclude.txt', all[1]],
        ]) {
          setJob({ prompts: { source: 'prompts.jsonl', limit: 2 }, release: { exclude } });
          const { status, stderr } = await run();
          assert.deepEqual([status, ids(await rows())], [0, [kept]], stderr);
        }
        assert.deepEqual(
          new Set(JSON.parse(read('out/private/grants.json')).paths),
          new Set(['exclude.txt', 'prompts.jsonl', 'personas.jsonl'].map((name) => path(name))),
        );
      },
    ),
  );

  it(
    'lists a prompt that always gets a 500, and later goes on from the turns that it had paid for',
    withProject({ simulator: { minMessages: 5 } }, async ({ run, rows, failures, endpoint, path }) => {
      endpoint.configure({
        intercept: ({ body, role }) =>
          role === 'assistant' && body.messages.length === 3 && body.messages[0].content.includes('number 2?')
            ? { status: 500, body: { error: { message: 'kernel fault' } } }
            : undefined,
      });
      const first = await run();
      assert.equal(first.status, 3, first.stderr);
      assert.match(first.stdout, /Released 5 of 6[^]*1 failed/);
      const [{ cause, ...failure }, ...others] = failures();
      assert.deepEqual([failure, others], [{ prompt_id: 'p2', kind: 'endpoint_error', turns_kept: 2 }, []]);
      assert.match(cause, /kernel fault/);

      assert.match(first.stderr, /Conversation p2 failed: .*kernel fault/);

      // The same --redo is made again, although the job is unfinished.
      writeFileSync(path('redo.txt'), 'p0\n');
      await run(['generate', 'job.json', '--redo', 'redo.txt']);
      endpoint.configure({ intercept: undefined });
      assert.equal((await run(['generate', 'job.json', '--redo', 'redo.txt'])).status, 0);
      const all = await rows();
      assert.deepEqual([endpoint.books().served, failures()], [turnsIn([...all, all[0], all[0]]), []]);
    }),
  );

  it(
    'stops at its budget, which covers all runs, and releases what is done',
    withProject({ prompts: 200, simulator: { replyBytes: 3000 } }, async ({ run, setJob, status, endpoint }) => {
      for (const usd of [0.1, 0.2]) {
        setJob({ prices: { m: { input: 1, output: 1 } }, budget: { usd } });
        const { status: exit, stdout } = await run();
        assert.equal(exit, 3);
        assert.match(stdout, /not reached: the budget is spent/);
        const { inputTokens, outputTokens } = endpoint.books();
        const { summary } = await status();
        assert.equal(summary.tokens, inputTokens + outputTokens);
        assert.equal(summary.rows + summary.notReached, 200);
        assert.ok(summary.usd > 0.8 * usd && summary.usd < 1.1 * usd, `spent ${summary.usd} of ${usd}`);
      }
    }),
  );

  it(
    'finishes 20 messages of 30 KB, and names the limit for a conversation that cannot fit',
    withProject(
      { prompts: 3, simulator: { replyBytes: 30_000, minMessages: 21, maxMessages: 21 } },
      async ({ run, rows, failures, endpoint }) => {
        let serial = 0;
        const reply = (content) => ({ body: { choices: [{ finish_reason: 'stop', message: { content } }] } });
        const words = (bytes) =>
          Array.from({ length: bytes / 10 }, () => `w${String(serial++).padStart(8, '0')}`).join(' ');
        endpoint.configure({
          intercept: ({ body, role }) =>
            role === 'persona'
              ? reply(JSON.stringify({ message: words(30_000), done: false }))
              : body.messages[0].content.includes('number 1?')
                ? reply(words(300_000))
                : undefined,
        });
        assert.equal((await run()).status, 3);
        assert.deepEqual(
          (await rows()).map((row) => [row.prompt_id, row.turns]),
          [
            ['p0', 20],
            ['p2', 20],
          ],
        );
        assert.match(failures()[0].cause, /passed the limit of 1\.4 MB/);
      },
    ),
  );
});

describe('colloquy init and preview', () => {
  it(
    'init writes a job once, and never over a file',
    withProject({}, async ({ run, read }) => {
      assert.equal((await run(['init'])).status, 0);
      assert.match(read('job.yaml'), /^output:/m);
      assert.equal((await run(['init', 'job.json'])).status, 2);
    }),
  );

  it(
    'preview shows conversations as text, projects the cost, and leaves no folder',
    withProject(
      {
        prompts: [0, 1].map((n) => ({ prompt: `Why is \u001b[31mrow ${n}\u001b]0;x\u0007 red?` })),
        job: { prices: { m: { input: 1, output: 2 } } },
      },
      async ({ run, path }) => {
        const { status, stdout } = await run(['preview', 'job.json']);
        assert.equal(status, 0);
        assert.equal(stdout.match(/^Ended: resolved$/gm).length, 2);
        assert.match(stdout, /Projected for 2 conversations[^]*tokens: about [\d,]+ \([^]*cost: +about \$0\.0/);
        assert.ok(stdout.includes('row 1') && !stdout.includes('\u001b') && !stdout.includes('\u0007'));
        assert.ok(!existsSync(path('out')));
      },
    ),
  );
});
