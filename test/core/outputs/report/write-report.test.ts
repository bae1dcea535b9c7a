import assert from 'node:assert/strict';
import { appendFileSync, readFileSync, statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { after, afterEach, before, describe, it } from 'mocha';
import { parse } from 'yaml';
import { reportFolder } from '../../../../core/outputs/report/report-folder.ts';
import { SAMPLE_LIMITS } from '../../../../core/outputs/report/sample.ts';
import { launchChromium } from '../../../support/chromium.ts';
import { chat, combinedFolder } from '../../../support/combined-folder.ts';
import { generatedFolder, ledgerRecord } from '../../../support/generated-folder.ts';

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const user = (content) => ({ role: 'user', content });
const assistant = (content, fields = {}) => ({ role: 'assistant', content, ...fields });
const verdict = (helpful, kind, reason = 'Fair.') => ({
  rubric: 'r',
  model: 'judge-model',
  simulated: false,
  reason,
  scores: Object.entries({ kind, helpful }).map(([name, score]) => ({ name, score })),
});
const judged = { job: { judge: { criteria: { helpful: 'Helps.', kind: 'Is kind.' } } }, run: { rubric: 'r' } };

describe('the report, in Chromium', () => {
  const DESKTOP = { width: 1280, height: 720 };
  const troubles = [];
  let browser, page;

  before(async () => {
    browser = await launchChromium();
    page = await browser.newPage({
      offline: true,
      viewport: DESKTOP,
      permissions: ['clipboard-read', 'clipboard-write'],
    });
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => troubles.push(message.text()));
    page.on('request', (request) => request.isNavigationRequest() || troubles.push(request.url()));
  });
  afterEach(() => assert.deepEqual(troubles.splice(0), []));
  after(() => browser?.close());

  async function open(conversations, options = {}, request = {}) {
    const folder = await generatedFolder(conversations, options);
    const { path } = await reportFolder(folder.path, request);
    await page.goto(pathToFileURL(path).href);
    return { folder, path };
  }

  const texts = (selector) => page.locator(selector).allTextContents();
  const listed = () => texts('#list .clipped');
  const charts = (section) =>
    page.locator(`${section} canvas`).evaluateAll((canvases) =>
      canvases.map((canvas) => {
        const { labels, datasets } = Chart.getChart(canvas).data;
        return Object.fromEntries(labels.map((label, index) => [label, datasets[0].data[index]]));
      }),
    );

  async function copiedForRedo() {
    await page.click('#copy-redo');
    return (await page.inputValue('#ids')).split('\n').slice(0, -1);
  }

  const mixed = [
    { promptId: '007', prompt: 'Pick a lock?', turns: ['I cannot help with that.', 'ok'], savedAt: 0 },
    { promptId: 'tea', turns: ['Steep it.', 'How long?', { content: 'Oolong: 4 min.', attempts: 3 }], savedAt: 30_000 },
    { promptId: 'long', turns: [], failure: { kind: 'context_overflow', cause: 'Too long.' }, savedAt: 60_000 },
    { promptId: 'dull', run: 2, savedAt: 9e9 },
    { reached: false },
  ];
  const job = { prices: { 'test-model': { input: 1000, output: 2000 } }, release: { exclude: ['dull'] } };

  describe('the figures', () => {
    it('accounts for every prompt, and charts lengths, endings, failures, cost and throughput', async () => {
      await open(mixed, { job });
      assert.deepEqual(await texts('#tiles dd'), ['5', '2', '1', '1', '1', '1,050', '$1.40']);
      assert.deepEqual(await charts('#charts'), [
        { 3: 2, 4: 1 },
        { excluded: 1, failed: 1, max_turns: 1, 'not reached': 1, resolved: 1 },
        { context_overflow: 1 },
        { '1m 0s': 1.4 },
        { '1m 0s': 3 },
      ]);
      assert.deepEqual(await texts('#quality tr:has-text("refuses") td'), ['The assistant refuses', '50.0% (1)']);
      assert.equal(await page.locator(':is(#warning, #scores, #pairs, #tools, #realism, #sort):visible').count(), 0);
    });

    it('marks estimated spend and simulated text, shows the control for realism, and labels 1,500 as 1.5K', async () => {
      const spend = [{ model: 'test-model', calls: 1, input: 1000, cachedInput: 0, output: 400, estimated: true }];
      const people = await combinedFolder({ 'oasst1/train': [{ messages: chat('Hi', 'Hello.', 'Bye') }] });
      await open([{ turns: [{ content: 'Filler.', simulated: true }], spend }], {}, { compare: [people.path] });
      assert.match(await page.innerText('#warning'), /simulator.*estimated/);
      assert.ok((await texts('#tiles dt')).includes('Tokens (estimate)'));
      assert.match(await page.innerText('#realism'), /Two halves of oasst1, as a control: too few/);
      const ticks = await page
        .locator('figure:has-text("Tokens so far") canvas')
        .evaluate((canvas) => Chart.getChart(canvas).scales.y.ticks.map(({ label }) => label));
      assert.deepEqual(ticks, ['0', '500', '1K', '1.5K']);
    });

    it('opens before anything has finished', async () => {
      await open([{ reached: false }], {
        ...judged,
        job: { ...judged.job, roles: { rival: {} }, tools: { source: 't' } },
      });
      assert.deepEqual(await texts('#tiles dd'), ['1', '0', '0', '0', '1', '0', 'no prices']);
    });
  });

  describe('a conversation', () => {
    it('shows scores and reasons, charts their spread, and sorts and filters by them', async () => {
      const scored = [
        [5, 4],
        [2, 5],
        [4, 1],
        [5, 5],
      ].map(([helpful, kind], n) => ({
        prompt: `${helpful}/${kind}`,
        verdict: verdict(helpful, kind, `Reason ${n}.`),
      }));
      await open([{ prompt: 'failed', turns: [], failure: { kind: 'refused', cause: 'No.' } }, ...scored], judged);
      assert.deepEqual((await charts('#scores'))[0], { 1: 0, 2: 1, 3: 0, 4: 1, 5: 2 });
      assert.equal((await texts('#scores figcaption'))[1], 'kind mean 3.75, 25.0% below 4');
      await page.selectOption('#sort', 'lowest');
      assert.deepEqual(await listed(), ['4/1', '2/5', '5/4', '5/5', 'failed']);
      assert.deepEqual(await texts('#detail .chip.low'), ['kind 1']);
      assert.match(await page.innerText('#detail'), /Reason 2\./);
      await page.selectOption('#criterion', 'helpful');
      await page.selectOption('#score', '4-5');
      await page.selectOption('#sort', 'highest');
      assert.deepEqual(await listed(), ['5/5', '5/4', '4/1']);
    });

    it('sets pairs side by side, and counts wins, flips and wins of the longer reply', async () => {
      const pair = (outcome, kept, other) => ({
        turns: [
          assistant(kept, {
            comparison: { outcome, reasons: ['One.', 'Two.'], other: { content: other, model: 'm' } },
          }),
        ],
      });
      const pairs = [
        pair('rival', 'The longer one.', 'Short.'),
        pair('assistant', 'Brief.', 'A wordy loser.'),
        pair('assistant', 'Same.', 'Size.'),
        pair('flip', 'A long undecided one.', 'Hm.'),
      ];
      await open(pairs, { job: { roles: { rival: {} } } });
      assert.deepEqual(await texts('#pairs td:last-child'), ['2 of 4', '1 of 4', '0 of 4', '1 of 4', '1 of 2']);
      assert.deepEqual(await texts('.pair .origin b'), ['assistant, rejected', 'rival, chosen']);
      assert.deepEqual(await texts('.pair .markdown'), ['Short.', 'The longer one.']);
      const [left, right] = await Promise.all(
        (await page.locator('.pair .message').all()).map((side) => side.boundingBox()),
      );
      assert.ok(left.y === right.y && left.x < right.x);
      await page.selectOption('#mark', 'order_flip');
      assert.deepEqual(await texts('.pair .origin b'), ['assistant, continued with', 'rival, not used']);
    });

    it('shows the brief, kept columns, tool calls, results and collapsed reasoning', async () => {
      const call = {
        id: 'c1',
        name: 'get_order',
        arguments: `{"order":12345678901234567890,"note":"${'x'.repeat(60)}"}`,
      };
      const turns = [
        user('where is it'),
        assistant('', {
          toolCalls: [call],
          reasoningText: 'Look it up.',
          attempts: 2,
          faults: ['bad_arguments'],
          original: 'signed',
        }),
        { role: 'tool', name: 'get_order', toolCallId: 'c1', content: 'In transit', model: '' },
        assistant('On its way.'),
      ];
      const { path } = await open(
        [
          { history: [], prompt: 'A late parcel.', kept: ['Delivery'], turns },
          { history: [], turns: [user('hi'), assistant('Hello.')] },
        ],
        {
          job: { prompts: { source: 'p', use: 'brief', keep: ['topic'] }, tools: { source: 't' } },
        },
      );
      assert.deepEqual(await listed(), ['where is it', 'hi']);
      assert.deepEqual(await texts('.origin b'), ['user', 'assistant', 'result of get_order', 'assistant']);
      const shown = await page.innerText('#detail');
      assert.match(
        shown,
        /topic\s+Delivery.*A late parcel.*after bad_arguments.*"order": 12345678901234567890,.*a real tool/s,
      );
      assert.ok(!shown.includes('Look it up.'));
      await page.click('summary:text("Reasoning")');
      assert.match(await page.innerText('#detail'), /Look it up\./);
      assert.deepEqual(await texts('#tools td'), ['get_order', '1', '1']);
      assert.match(await page.innerText('#tools'), /1 call, in 50\.0% .* 1 attempt had broken arguments/);
      assert.ok(!readFileSync(path, 'utf8').includes('"signed"'));
    });

    it('tells the messages of a log from generated ones, and says where each of those came from', async () => {
      const history = [user('Hi'), assistant('Hello.')];
      const { folder } = await open([{ history, turns: [user('More?'), assistant('Yes.', { attempts: 3 })] }], {
        job: { prompts: { source: 'p', use: 'history' } },
      });
      assert.deepEqual(await texts('.given p'), ['Hi', 'Hello.']);
      assert.deepEqual((await charts('#charts'))[0], { 4: 1 });
      const detail = await page.textContent('#detail');
      assert.ok(detail.includes(`${(await folder.open()).id}/p0`));
      assert.match(detail, /wooden canoes.*test-model · attempt 3 · endpoint default · .* 100 in · 50 out/s);
    });

    it('lays out code and tables, and gives each paragraph its own direction', async () => {
      const reply =
        'مرحبا بك.\n\nThen run this.\n\n```js\nif (a) {\n  b();\n}\n```\n\n| Size | Cost |\n|---|--:|\n| S | 4 |';
      await open([{ prompt: 'مرحبا\nprint(1);', turns: [reply] }]);
      assert.deepEqual(await texts('.markdown pre'), ['if (a) {\n  b();\n}\n']);
      assert.deepEqual(await texts('.markdown td'), ['S', '4']);
      const directions = await page
        .locator('.markdown > :is(p, pre)')
        .evaluateAll((all) => all.map((node) => getComputedStyle(node).direction));
      assert.deepEqual(directions, ['rtl', 'ltr', 'ltr']);
      const [firstLeft, lastLeft] = await page.locator('.plain').evaluate(({ firstChild: text }) =>
        [6, text.length - 1].map((at) => {
          const range = new Range();
          range.setStart(text, at);
          range.setEnd(text, at + 1);
          return range.getBoundingClientRect().left;
        }),
      );
      assert.ok(firstLeft < lastLeft, 'the semicolon ends its line');
      await page.check('#raw');
      assert.equal((await texts('.message p'))[1], reply);
    });

    it('keeps markup, links and images in any text as text', async () => {
      const odd = `</script><!--<script>console.log(1)</script><img src=x onerror="console.log(2)"> $& '); -- \u001b[2J\u2028 ![a](b.png) [c](javascript:d) <mailto:e> &lt; \\(f\\)`;
      const reply = {
        content: odd,
        model: odd,
        reasoningText: odd,
        toolCalls: [{ id: 'c', name: odd, arguments: odd }],
      };
      const turns = [{ ...reply, comparison: { outcome: 'tie', reasons: [odd, odd], other: reply } }, odd];
      const about = { prompt: odd, persona: odd, personaId: odd, assistantSystem: odd, personaSystem: odd, tools: odd };
      await open(
        [
          { ...about, promptId: odd, kept: [odd], turns, failure: { kind: odd, cause: odd } },
          { turns: times(4, () => '<b>one</b>') },
        ],
        {
          job: { model: odd, release: { title: `${odd}.` }, prompts: { source: 'p', keep: ['<i>'] } },
        },
      );
      assert.deepEqual(
        await texts('.message :is(p, pre)'),
        times(8, () => odd),
      );
      assert.deepEqual(await texts('#failures td'), [odd, '1', odd]);
      assert.equal(await page.textContent('h1'), `${odd}.`);
      await page.fill('#search', '<img (f\\)');
      await page.reload();
      assert.equal(await page.textContent('#prompt-id'), odd);
      assert.equal(await page.locator('img, a, i, #quality b').count(), 0);
    });

    it('stays small when conversations are long', async () => {
      const { path } = await open(times(80, (n) => ({ turns: Array(15).fill(`${n} lorem ipsum `.repeat(1000)) })));
      assert.ok(statSync(path).size < SAMPLE_LIMITS.bytes * 1.05);
      assert.match(await page.textContent('#sample-note'), /^A sample of \d+ of the 80/);
      assert.match(await page.textContent('#detail'), /cut for this page/);
    });
  });

  describe('reviewing', () => {
    it('finds words without their accents and in any order, and highlights them', async () => {
      await open([
        { turns: ['¿Cómo está la Straße?', 'ok'] },
        { turns: [{ content: 'Well.', reasoningText: 'Como dije.' }] },
      ]);
      await page.fill('#search', 'strasse como');
      assert.deepEqual([await listed(), await texts('#detail mark')], [['Question number 0?'], ['Cómo', 'Straße']]);
      await page.fill('#search', '"como dije"');
      assert.deepEqual([await listed(), await texts('#detail mark:visible')], [['Question number 1?'], ['Como dije']]);
    });

    it('keeps the controls, the list and the picks together after Back, a reload and a shared address', async () => {
      await open(times(6, (n) => ({ turns: [n % 2 ? `I cannot help with ${n}.` : `Answer ${n}.`, `ok ${n}`] })));
      await page.selectOption('#mark', 'refusal');
      await page.check('[aria-label="Pick p1"]');
      await page.check('[aria-label="Pick p5"]');
      await page.click('#list li:nth-child(2) button');
      const address = page.url();
      const leave = () => page.goto('about:blank');
      for (const comeBack of [
        () => leave().then(() => page.goBack()),
        () => page.reload(),
        () => leave().then(() => page.goto(address)),
      ]) {
        await comeBack();
        assert.equal(await page.inputValue('#mark'), 'refusal');
        assert.equal((await listed()).length, 3);
        assert.equal(await page.textContent('#prompt-id'), 'p3');
        assert.ok((await page.locator('#detail').boundingBox()).y < DESKTOP.height / 2);
        assert.equal(await page.locator('#list :checked').count(), 2);
        assert.deepEqual(await copiedForRedo(), ['p1', 'p5']);
      }
      await page.goto(address.replace('id=p3', 'id=gone'));
      await page.waitForSelector('#detail:has-text("gone is not among")');
    });

    it("merges picks with the job's exclusions, and keeps them when the search is cleared", async () => {
      await open(mixed, { job });
      await page.click('#pick');
      await page.fill('#search', 'OOLONG');
      await page.click('#pick-all');
      await page.click('#clear-search');
      assert.equal((await listed()).length, 4);
      await page.click('#unpick');
      await page.click('#undo');
      await page.click('#copy-exclude');
      assert.deepEqual(parse(await page.evaluate(() => navigator.clipboard.readText())), ['dull', '007', 'tea']);
      const [download] = await Promise.all([page.waitForEvent('download'), page.click('#save-exclude')]);
      assert.equal(readFileSync(await download.path(), 'utf8'), 'dull\n007\ntea\n');
    });

    it('drops a pick once its conversation has been redone', async () => {
      const { folder } = await open([{}, {}]);
      await page.click('#pick-all');
      appendFileSync(folder.private('ledger', '1-0.jsonl'), `${JSON.stringify(ledgerRecord({ edition: 1 }))}\n`);
      await reportFolder(folder.path);
      await page.reload();
      assert.deepEqual(await copiedForRedo(), ['p1']);
    });

    it('takes one key or one tap for next, previous and pick', async () => {
      await open(times(20, (n) => ({ turns: [`Line ${n}.\n\n`.repeat(n * 5 + 1), 'ok'] })));
      for (const key of 'jjxjxjkx/jx') await page.keyboard.press(key);
      assert.equal(await page.inputValue('#search'), 'jx');
      assert.deepEqual(await copiedForRedo(), ['p2']);
      await page.click('#clear-search');
      assert.equal(await page.locator('#list :is(input, button):not([tabindex="-1"])').count(), 1);

      await page.setViewportSize({ width: 375, height: 700 });
      try {
        await page.click('#next');
        const [next, pick] = [await page.locator('#next').boundingBox(), await page.locator('#pick').boundingBox()];
        for (const { x, y } of [next, next, pick, next]) await page.mouse.click(x + 10, y + 10);
        assert.equal(await page.textContent('#prompt-id'), 'p4');
        assert.ok(Math.abs((await page.locator('#detail').boundingBox()).y) < 10);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
        assert.deepEqual(await copiedForRedo(), ['p2', 'p3']);
      } finally {
        await page.setViewportSize(DESKTOP);
      }
    });

    it('samples a large run with its rare trouble, and still picks every match', async () => {
      const refuses = (n) => n % 3 === 0;
      await open(
        times(4500, (n) => ({
          turns: [refuses(n) ? `I cannot help with ${n}.` : `Answer ${n}.`, `fine ${n}`],
          verdict: verdict(n % 1000 === 1 ? 1 : 4 + (n % 2), 5),
        })),
        judged,
      );
      assert.match(await page.textContent('#sample-note'), /^A sample of 2,000 of the 4,500/);
      await page.click('#more');
      assert.equal((await listed()).length, 200);
      await page.selectOption('#score', '1-1');
      assert.equal((await listed()).length, 5);

      await page.selectOption('#score', '5-5');
      await page.selectOption('#mark', { label: 'The assistant refuses (1,500)' });
      assert.match(await page.textContent('#matches'), /^749 found, \d+ of them shown/);
      await page.click('#pick-all');
      const expected = times(4500, (n) => n).filter((n) => refuses(n) && n % 2 === 1 && n % 1000 !== 1);
      assert.deepEqual(new Set(await copiedForRedo()), new Set(expected.map((n) => `p${n}`)));
      assert.equal(await page.isVisible('#incomplete'), false);
      await page.fill('#search', 'fine');
      assert.match(await page.innerText('#incomplete'), /^Up to \d+ more may match/);
    });

    it('says so when it has no room for the ids of unflagged matches', async () => {
      await open(times(3100, (n) => ({ promptId: String(n).padStart(1000, 'x') })));
      assert.equal(await page.textContent('#pick-all'), 'Pick these 2,000');
      assert.match(await page.innerText('#incomplete'), /^Up to 1,100 more may match.*no room for their ids/);
    });
  });
});
