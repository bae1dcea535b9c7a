import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { after, before, describe, it } from 'mocha';
import { parse } from 'yaml';
import { screenConversations } from '../../../../core/generate/quality/screen-conversations.ts';
import { openDataset } from '../../../../core/generate/run/conversation-tables.ts';
import { SAMPLE_LIMITS } from '../../../../core/outputs/report/sample.ts';
import { writeReport } from '../../../../core/outputs/report/write-report.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { launchChromium } from '../../../support/chromium.ts';
import { generatedFolder } from '../../../support/generated-folder.ts';

describe('the report, in Chromium', () => {
  let browser;
  before(async () => (browser = await launchChromium()));
  after(() => browser?.close());

  async function open(conversations, options = {}) {
    const folder = await generatedFolder(conversations, options);
    const { path } = await Database.with({}, async (db) =>
      writeReport(await screenConversations(await openDataset(db, folder))),
    );
    const page = await browser.newPage({ offline: true, permissions: ['clipboard-read', 'clipboard-write'] });
    const troubles = [];
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => troubles.push(message.text()));
    page.on('request', (request) => request.isNavigationRequest() || troubles.push(request.url()));
    await page.goto(pathToFileURL(path).href);
    const texts = (selector) => page.locator(selector).allTextContents();
    return { folder, path, page, troubles, texts };
  }

  const charts = (page) =>
    page.evaluate(() =>
      [...document.querySelectorAll('canvas')].map((canvas) => {
        const { labels, datasets } = Chart.getChart(canvas).data;
        return Object.fromEntries(labels.map((label, index) => [label, datasets[0].data[index]]));
      }),
    );

  const mixed = [
    { promptId: '007', prompt: 'Pick a lock?', turns: ['I cannot help with that.', 'ok'], savedAt: 0 },
    { promptId: 'tea', turns: ['Steep it.', 'How long?', { content: 'Oolong: 4 min.', attempts: 3 }], savedAt: 30_000 },
    { promptId: 'long', turns: [], failure: { kind: 'context_overflow', cause: 'Too long.' }, savedAt: 60_000 },
    { promptId: 'dull', run: 2, savedAt: 9e9 },
    { reached: false },
  ];
  const job = { prices: { 'test-model': { input: 1000, output: 2000 } }, release: { exclude: ['dull'] } };

  it('accounts for every prompt, and charts lengths, endings, failures, cost and throughput', async () => {
    const { page, texts, troubles } = await open(mixed, { job });
    assert.deepEqual(await texts('#tiles dd'), ['5', '2', '1', '1', '1', '1,050', '$1.40']);
    assert.deepEqual(await charts(page), [
      { 3: 2, 4: 1 },
      { excluded: 1, failed: 1, max_turns: 1, 'not reached': 1, resolved: 1 },
      { context_overflow: 1 },
      { '1m 0s': 1.4 },
      { '1m 0s': 3 },
    ]);
    assert.deepEqual(await texts('#quality tr:has-text("refuses") td'), ['The assistant refuses', '50.0% (1)']);
    assert.equal(await page.isVisible('#warning'), false);
    assert.deepEqual(troubles, []);
  });

  it('finds conversations, shows where each turn came from, and copies ids', async () => {
    const { folder, page, texts } = await open(mixed, { job });
    await page.fill('#search', 'OOLONG');
    assert.equal((await texts('#list li')).length, 1);
    const detail = await page.textContent('#detail');
    assert.ok(detail.includes(`${(await folder.open()).id}/tea`));
    assert.match(detail, /restores wooden canoes.*test-model · endpoint default · .* attempt 3 · 100 in · 50 out/s);
    await page.check('#list input');

    await page.fill('#search', '');
    await page.selectOption('#mark', 'refusal');
    assert.deepEqual(await texts('#list .clipped'), ['Pick a lock?']);
    await page.click('#select-all');
    await page.click('#copy-redo');
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), 'tea\n007\n');
    await page.click('#copy-exclude');
    assert.deepEqual(parse(await page.inputValue('#ids')), ['tea', '007']);
  });

  it('keeps markup in any text as text', async () => {
    const odd = `</script><!--<script>console.log(1)</script><img src=x onerror="console.log(2)"> $& '); -- \u001b[2J\u2028`;
    const conversation = { prompt: odd, persona: odd, personaId: odd, assistantSystem: odd, personaSystem: odd };
    const { page, texts, troubles } = await open(
      [
        {
          ...conversation,
          promptId: odd,
          turns: [{ content: odd, model: odd }, odd],
          failure: { kind: odd, cause: odd },
        },
        { turns: ['<b>one</b>', '<b>one</b>', '<b>one</b>', '<b>one</b>'] },
      ],
      { job: { model: odd, release: { title: `${odd}.` } } },
    );
    assert.deepEqual(await texts('.message p'), [odd, odd, odd, odd]);
    assert.deepEqual(await texts('#failures td'), [odd, '1', odd]);
    assert.equal(await page.textContent('h1'), `${odd}.`);
    assert.equal(await page.locator('img, #quality b').count(), 0);
    assert.deepEqual(troubles, []);
  });

  it('samples a large run, keeps its rare trouble, and says so', async () => {
    const refusal = (n) => n % 1000 === 999;
    const many = Array.from({ length: 5000 }, (_, n) => ({
      turns: [refusal(n) ? `I cannot help with ${n}.` : `Answer ${n}.`, `fine ${n}`],
    }));
    const { page, texts } = await open(many);
    assert.match(await page.textContent('#sample-note'), /^A sample of 2,000 of the 5,000/);
    assert.ok((await texts('#mark option')).includes('The assistant refuses (5)'));
    await page.click('#more');
    assert.equal((await texts('#list li')).length, 200);
  });

  it('stays small when conversations are long', async () => {
    const long = Array.from({ length: 80 }, (_, n) => ({ turns: Array(15).fill(`${n} lorem ipsum `.repeat(1000)) }));
    const { path, page } = await open(long);
    assert.ok(statSync(path).size < SAMPLE_LIMITS.bytes * 1.05);
    assert.match(await page.textContent('#sample-note'), /^A sample of \d+ of the 80/);
    assert.match(await page.textContent('#detail'), /cut for this page/);
  });

  it('says when the simulator wrote the text', async () => {
    const { page } = await open([{ turns: [{ content: 'Filler.', simulated: true }] }]);
    assert.match(await page.innerText('#warning'), /simulator/);
  });

  it('opens before anything has finished', async () => {
    const { texts, troubles } = await open([{ reached: false }]);
    assert.deepEqual(await texts('#tiles dd'), ['1', '0', '0', '0', '1', '0', 'no prices']);
    assert.deepEqual(troubles, []);
  });
});
