import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { describe, it } from 'mocha';
import { exitStatusOf } from '../../client/exit-status.ts';
import { generate, preview } from '../../client/index.ts';
import { projectionText } from '../../client/preview-text.ts';
import { progressLine } from '../../client/run-text.ts';
import { readProgress } from '../../core/generate/run/progress.ts';
import { OutputFolder } from '../../core/storage/folder/output-folder.ts';
import { chat, combinedFolder } from '../support/combined-folder.ts';
import { allScores, alwaysFirst, judgeThat, prefers } from '../support/judges.ts';
import { until, withProject } from '../support/project.ts';

const numberIn = (text) => Number(/\d+/.exec(text)[0]);
const numberOf = ({ conversation }) => numberIn(conversation[0].content);
/** Of every five prompts, two deserve a 5, one a 4, one a 3 and one a 1. */
const trueScore = (number) => [5, 1, 4, 3, 5][number % 5];
const truthful = (material, body) => allScores(body, trueScore(numberOf(material)));
const releasedNumbers = async (project) => (await project.rows()).map((row) => numberIn(row.prompt_id));
const SHORT = { minMessages: 3, maxMessages: 3 };

/** Changes the job and runs it. It also gives the verdicts and the other calls that this run paid for. */
async function runWith(project, changes, { decide = truthful, flags = [], status = 0 } = {}) {
  const judge = judgeThat(decide);
  project.endpoint.configure({ intercept: judge.intercept });
  project.setJob(changes);
  const before = project.endpoint.books().served;
  const { stdout, stderr, status: ended } = await project.run(['generate', 'job.json', ...flags]);
  assert.equal(ended, status, stdout + stderr);
  return {
    stdout,
    judged: judge.answered.map(numberOf).sort((a, b) => a - b),
    turns: project.endpoint.books().served - before,
    released: await releasedNumbers(project),
  };
}

describe('a job with a judge', () => {
  it(
    'releases exactly its target across a kill, and pays only for what a new target or --redo needs',
    withProject({ prompts: 100, job: { judge: true, target: 24 }, simulator: SHORT }, async (project) => {
      let asked = 0;
      const first = judgeThat((material, body) => (++asked > 15 ? new Promise(() => {}) : truthful(material, body)));
      project.endpoint.configure({ intercept: first.intercept });
      const { child, ended } = project.start();
      const folder = new OutputFolder(project.path('out'));
      const progress = await until(async () => {
        const latest = await readProgress(folder);
        return latest?.done === 15 && asked > 15 && latest;
      });
      const passed = first.answered.filter((material) => trueScore(numberOf(material)) >= 4).length;
      assert.match(progressLine(progress), new RegExp(`^${passed}/24 accepted of 15, .*about .* tokens in all`));
      child.kill('SIGKILL');
      await ended;

      const resumed = await runWith(project, {});
      assert.equal(resumed.released.length, 24);
      assert.ok(resumed.released.every((number) => trueScore(number) >= 4));
      const judged = [...first.answered.map(numberOf), ...resumed.judged];
      assert.equal(new Set(judged).size, judged.length, 'no verdict is paid for twice');
      // The 24th prompt that passes is the 40th, and a conversation has two turns.
      assert.ok(project.endpoint.books().useful <= 2 * 44, `${project.endpoint.books().useful} turns`);

      const lowered = await runWith(project, { target: 5 });
      assert.deepEqual([lowered.judged, lowered.turns, lowered.released.length], [[], 0, 5]);
      assert.ok(new Set(lowered.released).isSubsetOf(new Set(resumed.released)));

      const raised = await runWith(project, { target: 30 });
      assert.equal(raised.released.length, 30);
      assert.ok(new Set(raised.released).isSupersetOf(new Set(resumed.released)));
      assert.deepEqual(new Set(raised.judged).intersection(new Set(judged)), new Set());
      const { served, useful } = project.endpoint.books();
      assert.equal(served, useful, 'no turn is generated twice');

      // The new text of p0 fails, so another prompt must take its place.
      writeFileSync(project.path('redo.txt'), 'p0\np2\n');
      const decide = (material, body) => (numberOf(material) === 0 ? allScores(body, 2) : truthful(material, body));
      const redone = await runWith(project, { target: 30 }, { flags: ['--redo', 'redo.txt'], decide });
      assert.deepEqual(redone.judged.slice(0, 2), [0, 2]);
      assert.deepEqual([redone.released.length, redone.released.includes(0)], [30, false]);
    }),
  ).timeout(240_000);

  it(
    'regenerates nothing when the judge is added or changed, and releases nothing unjudged',
    withProject({ prompts: 5, simulator: SHORT }, async (project) => {
      await runWith(project, {});

      let hasStumbled = false;
      function stumbling(material, body) {
        if (numberOf(material) === 4) return 'I would rather not say.';
        if (numberOf(material) !== 0 || hasStumbled) return truthful(material, body);
        hasStumbled = true;
        return allScores(body, 7);
      }
      const added = await runWith(project, { judge: true }, { decide: stumbling, status: 3 });
      assert.deepEqual([added.judged, added.turns, added.released], [[0, 0, 1, 2, 3, 4, 4, 4, 4], 0, [0, 2]]);
      assert.match(JSON.stringify(project.failures()), /^\[\{[^{]*"p4"[^{]*bad_verdict[^{]*\}\]$/);

      // Only the conversation with no verdict is judged, although the lower floor lets another in too.
      const retried = await runWith(project, { judge: { minScore: 3 } });
      assert.deepEqual([retried.judged, retried.turns, retried.released], [[4], 0, [0, 2, 3, 4]]);
      assert.deepEqual(project.failures(), []);

      const decide = (material, body) => allScores(body, numberOf(material) === 1 ? 5 : 1);
      const changed = await runWith(project, { judge: { criteria: { concise: 'It is concise.' } } }, { decide });
      assert.deepEqual([changed.judged, changed.turns, changed.released], [[0, 1, 2, 3, 4], 0, [1]]);
    }),
  );

  it(
    'stops when almost nothing passes, and says so',
    withProject({ prompts: 1000, job: { judge: true, target: 30, maxMessages: 2 } }, async (project) => {
      const { stdout, turns } = await runWith(project, {}, { decide: (_, body) => allScores(body, 1), status: 3 });
      assert.match(stdout, /Released 0 of the target of 30 rows[^]*almost no conversation passes/);
      assert.ok(turns >= 100 && turns <= 150, `${turns} conversations`);
    }),
  );

  it(
    'exports a pair for each turn that a fair judge decided, and none where it preferred the first reply',
    withProject(
      {
        job: { roles: { rival: { model: 'other' } } },
        simulator: { minMessages: 5, maxMessages: 5, variesByModel: true },
      },
      async (project) => {
        const fair = prefers((text) => text);
        const decide = (material) => (numberOf(material) < 4 ? fair(material) : alwaysFirst());
        const { judged, released } = await runWith(project, {}, { decide });
        assert.deepEqual([judged.length, released.length], [6 * 2 * 2, 6]);

        const { status, stderr } = await project.run(['export', 'out', '--format', 'dpo', '--out', 'pairs.jsonl']);
        assert.equal(status, 0, stderr);
        const pairs = project.read('pairs.jsonl').trim().split('\n').map(JSON.parse);
        assert.deepEqual(
          pairs.map(({ prompt }) => `${numberIn(prompt[0].content)}:${prompt.length}`),
          ['0:1', '0:3', '1:1', '1:3', '2:1', '2:3', '3:1', '3:3'],
        );
        assert.ok(pairs.every(({ chosen, rejected }) => chosen[0].content > rejected[0].content));
        assert.deepEqual(pairs[1].prompt[1], pairs[0].chosen[0], 'the chat goes on with the winner');

        // Calibration exposes that habit, and across a kill it pays for each comparison once.
        const rows = [1, 2, 3, 4, 5].map((n) => ({
          messages: chat(`${n}?`, 'Yes.'),
          messages_b: chat(`${n}?`, 'No.'),
        }));
        const voted = rows.map((row) => ({ ...row, winner: 'a', judge_type: 'human' }));
        const command = ['calibrate', 'job.json', '--against', (await combinedFolder({ 'hh_rlhf/test': voted })).path];
        let asked = 0;
        const { intercept } = judgeThat(() => (++asked === 4 ? new Promise(() => {}) : alwaysFirst()));
        project.endpoint.configure({ intercept });
        project.setJob({ concurrency: 1 });
        const killed = project.start(command);
        await until(() => asked === 4);
        killed.child.kill('SIGKILL');
        const { stdout } = await project.run(command);
        assert.match(stdout, /position bias[^]*Spent 7 calls .* and 10 calls/);
      },
    ),
  );

  const jobIn = (project, changes) => ({ ...JSON.parse(project.read('job.json')), ...changes });
  const optionsFor = (project) => ({ base: project.dir, env: { OPENAI_BASE_URL: project.endpoint.url } });

  it(
    'is previewed in accepted rows',
    withProject({ prompts: 200, simulator: SHORT }, async (project) => {
      let asked = 0;
      project.endpoint.configure({ intercept: judgeThat((_, body) => allScores(body, asked++ % 2 ? 5 : 3)).intercept });
      const result = await preview(jobIn(project, { judge: true, target: 40 }), { ...optionsFor(project), count: 10 });
      assert.equal(result.conversations.filter(({ withheld }) => withheld === 'low_score').length, 5);
      assert.match(projectionText(result), /target of 40 rows[^]*conversations: about 80 \(53 to 170\), since 5 of/);
      const spent = result.conversations.flatMap(({ spend }) => spend.map(({ input, output }) => input + output));
      assert.equal(Math.round(result.tokens.expected), 8 * spent.reduce((sum, tokens) => sum + tokens));
    }),
  );

  it(
    'is refused before any call if its settings cannot work',
    withProject({}, async (project) => {
      const cases = [
        [{ judge: { criteria: { Language: 'It is well worded.' } } }, /criteria.Language has the name of a column/],
        [{ judge: { criteria: { calm: 'It is calm.', CALM: 'It is very calm.' } } }, /criteria.CALM/],
        [{ judge: { criteria: { right: 'It agrees with {{answer}}.' } } }, /answer/],
        [{ judge: { minScore: 6 } }, /minScore.*from 1 to 5/],
        [{ judge: { minScore: { helpful: 0 } } }, /minScore.*from 1 to 5/],
        [{ judge: { minScore: { helpfull: 3 } } }, /no such criterion.*helpful, correct, in_role/],
        [{ judge: true, target: 7 }, /target is 7 rows, but the job plans 6/],
        [{ judge: true, roles: { judge: { endpoint: 'strong' } } }, /COLLOQUY_ENDPOINT_STRONG_URL/],
      ];
      for (const [changes, message] of cases) {
        const error = await generate(jobIn(project, changes), optionsFor(project)).catch((thrown) => thrown);
        assert.match(error.message ?? 'It was accepted.', message);
        assert.equal(exitStatusOf(error), 2);
      }
      assert.equal(project.endpoint.books().requests, 0);
    }),
  );
});
