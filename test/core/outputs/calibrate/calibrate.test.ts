import assert from 'node:assert/strict';
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, it } from 'mocha';
import { InputError } from '../../../../core/errors.ts';
import { calibrate } from '../../../../core/outputs/calibrate/calibrate.ts';
import { calibrationText } from '../../../../core/outputs/calibrate/calibration-text.ts';
import { startSimulator } from '../../../../core/model/simulator/simulator.ts';
import { chat, combinedFolder } from '../../../support/combined-folder.ts';
import { alwaysFirst, judgeThat, prefers } from '../../../support/judges.ts';
import { scratch } from '../../../support/scratch.ts';

/** People chose the reply that says "right". It is the longer one in a quarter of the pairs, and side B in half. */
function humanPair(n, fields = {}) {
  const [right, wrong] = n % 4 === 0 ? ['right, at some length', 'wrong'] : ['right', 'wrong, at some length'];
  const [a, b] = n % 2 ? [right, wrong] : [wrong, right];
  const [messages, messages_b] = [a, b].map((reply) => chat(`Question ${n}?`, reply));
  return { messages, messages_b, winner: n % 2 ? 'a' : 'b', judge_type: 'human', ...fields };
}
const UNUSABLE = [
  humanPair(101, { judge_type: 'llm' }),
  humanPair(102, { judge_type: 'upvotes' }),
  humanPair(103, { winner: 'tie' }),
  humanPair(105, { messages_b: chat('Another question?', 'wrong') }),
  humanPair(107, { messages_b: chat('Question 107?', 'right') }),
];
const knowsTheTruth = prefers((text) => Number(text.startsWith('right')));

describe('calibrate', () => {
  let endpoint, against;
  before(async () => {
    endpoint = await startSimulator();
    const pairs = Array.from({ length: 40 }, (_, n) => humanPair(n));
    against = (await combinedFolder({ 'hh_rlhf/train': [...pairs, ...UNUSABLE], 'hh_rlhf/test': [pairs[0]] })).path;
  });
  after(() => endpoint.close());

  async function run(decide, { base = scratch(), job = {}, ...options } = {}) {
    const { intercept, answered } = judgeThat(decide);
    endpoint.configure({ intercept });
    const env = { OPENAI_BASE_URL: endpoint.url };
    const result = await calibrate({ output: 'out', model: 'm', ...job }, { against, base, env, ...options });
    return { ...result, calls: answered.length, text: calibrationText(result) };
  }

  it('uses each pair that a person decided once, and credits its source', async () => {
    const { calls, findings, text } = await run(knowsTheTruth, { job: { prices: { m: { input: 0, output: 1000 } } } });
    assert.deepEqual([calls, findings], [80, ['better_than_chance']]);
    assert.match(text, /hh_rlhf, 40 pairs: https:\/\/huggingface.co\/datasets\/Anthropic\/hh-rlhf/);
    assert.match(text, /100.0% \(40 of 40\) of the decided pairs, 95% range 91.2% to 100.0%/);
    assert.match(text, /25.0% \(10 of 40\) for the judge, 25.0% \(10 of 40\) for people/);
    assert.match(text, /m at 127.0.0.1:\d+[^]*Spent 80 calls \([\d,]+ tokens, \$1.60\) now/);
  });

  it('exposes a judge that goes by position, by length or by neither reply’s merit', async () => {
    const first = await run(alwaysFirst);
    assert.match(first.text, /decided no pair[^]*flips the verdict: +100.0%[^]*no better than chance[^]*shown first/);
    assert.deepEqual((await run(() => ({ better: 'second' }))).findings, ['no_better_than_chance', 'prefers_second']);
    assert.deepEqual((await run(prefers((text) => text.length))).findings, ['worse_than_chance', 'prefers_longer']);
    const erratic = await run((material) => {
      const n = Number(/\d+/.exec(material.conversation[0].content)[0]);
      if (n < 20) return { better: n % 2 ? 'first' : 'second' };
      return prefers((text) => Number(text.startsWith(n < 30 ? 'right' : 'wrong')))(material);
    });
    assert.deepEqual(
      [erratic.flips.count, erratic.agreement.count, erratic.findings],
      [20, 10, ['no_better_than_chance']],
    );
  });

  it('pays for nothing twice: not after an abort, a torn write, a larger sample or beside another run', async () => {
    const [base, stop] = [scratch(), new AbortController()];
    let asked = 0;
    const counting = (material) => (++asked === 7 && stop.abort(), knowsTheTruth(material));
    await assert.rejects(run(counting, { base, count: 10, job: { concurrency: 2 }, signal: stop.signal }), /abort/i);
    assert.ok(asked < 10);
    const { path } = await run(counting, { base, count: 10 });
    assert.equal(asked, 20);
    appendFileSync(path, '\n{"format":2,"pair":"');
    await Promise.all([run(counting, { base, count: 25 }), run(counting, { base, count: 25 })]);
    const { spent } = await run(counting, { base, count: 25, job: { judge: { minScore: 2 } } });
    assert.deepEqual([asked, spent.now.calls, spent.inAll.calls], [50, 0, 50]);

    assert.equal((await run(counting, { base, count: 5, job: { roles: { judge: { model: 'other' } } } })).calls, 10);
    appendFileSync(path, '\n{"format":99}');
    await assert.rejects(run(counting, { base }), /later Colloquy/);
  });

  it('leaves out a pair with no readable answer, and asks again only under another token cap', async () => {
    const base = scratch();
    const decide = (material) => (material.conversation[0].content === 'Question 3?' ? 'Hm.' : knowsTheTruth(material));
    const { calls, agreement, text } = await run(decide, { base });
    assert.deepEqual([calls, agreement.of], [78 + 8, 39]);
    assert.match(text, /1 pair could not be judged.*after 4 tries/);
    assert.equal((await run(decide, { base })).calls, 0);
    const retried = await run(knowsTheTruth, { base, job: { roles: { judge: { maxTokens: 9000 } } } });
    assert.deepEqual([retried.calls, retried.failures], [2, []]);
  });

  it('needs only the judge’s endpoint, and leaves out criteria that need the job’s columns', async () => {
    const [notices, prompts] = [[], []];
    const criteria = { calm: 'It stays calm.', grounded: 'It agrees with {{article}}.' };
    await run((material, body) => (prompts.push(body.messages[0].content), knowsTheTruth(material)), {
      job: { judge: { criteria }, roles: { assistant: { endpoint: 'absent' } } },
      count: 1,
      onNotice: (notice) => notices.push(notice),
    });
    assert.match(prompts[0], /The criteria:\n- calm: It stays calm.\n\n/);
    assert.match(notices.join('\n'), /"grounded" is left out/);
  });

  it('refuses a folder with no human pairs, and a bad count, before it calls or writes anything', async () => {
    const [base, { requests }] = [scratch(), endpoint.books()];
    const refuses = (options, message) =>
      assert.rejects(
        run(alwaysFirst, { base, ...options }),
        (error) => error instanceof InputError && message.test(error.message),
      );
    await refuses(
      { against: (await combinedFolder({ 'hh_rlhf/train': UNUSABLE })).path },
      /no pairs .* a person chose/,
    );
    await refuses({ against: scratch() }, /not a Colloquy output folder/);
    for (const count of [0, 2.5, NaN, 10_001]) await refuses({ count }, /whole number from 1 to 10,000/);
    assert.deepEqual([endpoint.books().requests, existsSync(join(base, 'out'))], [requests, false]);
  });
});
