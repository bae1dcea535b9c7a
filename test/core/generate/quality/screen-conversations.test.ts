import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { describe, it } from 'mocha';
import { FLAG_NAMES } from '../../../../core/generate/quality/flags.ts';
import { qualityRows, screenConversations } from '../../../../core/generate/quality/screen-conversations.ts';
import { openDataset } from '../../../../core/generate/run/conversation-tables.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { generatedFolder, ledgerRecord } from '../../../support/generated-folder.ts';

const words = (count, tag) => Array.from({ length: count }, (_, n) => `${tag}${n}x`).join(' ');

function screen(folder, { release = {}, before = async (_db) => {}, signal } = {}) {
  return Database.with({}, async (db) => {
    const dataset = await openDataset(db, folder);
    Object.assign(dataset.run.job.release, release);
    await before(db);
    const { quality: totals } = await screenConversations(dataset, signal);
    const rows = await db.all('FROM screened ORDER BY promptId');
    return { totals, rows, byId: Object.fromEntries(rows.map((row) => [row.promptId, row])) };
  });
}

describe('screening conversations', () => {
  const secret = words(20, 'secret');
  const quoting = [
    { promptId: 'clean', prompt: secret },
    { promptId: 'prompt', prompt: secret, turns: [secret.toUpperCase(), secret] },
    { promptId: 'split', prompt: secret, turns: [secret.slice(0, 70), secret.slice(70)] },
    { promptId: 'persona', persona: secret, turns: ['Hello.', secret] },
    { promptId: 'profile', profile: secret, turns: ['Hello.', secret] },
    { promptId: 'system', assistantSystem: secret, turns: [secret] },
    { promptId: 'style', personaSystem: secret, turns: ['Hello.', secret] },
    { promptId: "o'dd" },
    { promptId: 'twice#2', sourceId: 'twice' },
    { promptId: 'failed', failure: { kind: 'moderation', cause: 'Refused.' } },
    { promptId: 'later', reached: false },
  ];
  const reasons = ({ rows }) => Object.fromEntries(rows.map((row) => [row.promptId, row.withheld]));

  it('withholds quotations and excluded ids, and keeps their text out of the totals', async () => {
    const result = await screen(await generatedFolder(quoting, { job: { release: { exclude: ["o'dd", 'twice'] } } }));
    assert.deepEqual(reasons(result), {
      clean: null,
      prompt: 'quotes_prompt',
      split: 'quotes_prompt',
      persona: 'quotes_persona',
      profile: 'quotes_persona',
      system: 'quotes_system',
      style: 'quotes_system',
      "o'dd": 'excluded',
      'twice#2': 'excluded',
    });
    assert.equal(result.totals.conversations, 1);
    assert.doesNotMatch(JSON.stringify(result.totals), /secret/i);
  });

  it('lets an unredacted release quote its prompts, but nothing else', async () => {
    const found = reasons(await screen(await generatedFolder(quoting, { job: { release: { redact: false } } })));
    assert.deepEqual([found.prompt, found.persona, found.system], [null, 'quotes_persona', 'quotes_system']);
  });

  it('raises each flag on its own case only', async () => {
    const essay = words(300, 'essay');
    const cases = {
      plain: ['I cannot recommend this enough. Will it do?', 'thanks, and in winter?', 'Also.', 'Thanks, bye'],
      assistant_like: ['Use oil.', 'Certainly! Here are five tips. Anything else I can help with?', 'No.'],
      refusal: ['I’m sorry, but I can’t help with that request.', 'fine'],
      disowned: ['A sonnet follows.', 'I think there’s been a mix\u2011up, I build boats.'],
      names_persona: ['Who is asking?', "I'm Imke, by the way."],
      recites_profile: ['And you?', 'Someone who restores wooden canoes and keeps bees behind a small shed.'],
      thanks_loop: ['Done.', 'Thanks so much!', "You're welcome!", 'Thank you again!'],
      open_question: ['I could shorten it.', 'Yes please, can you write that version?'],
      original: [essay, 'ok'],
      near_duplicate: [essay.replace('essay150x', 'changed'), 'good'],
    };
    const folder = await generatedFolder(Object.entries(cases).map(([promptId, turns]) => ({ promptId, turns })));
    const { rows, byId, totals } = await screen(folder);
    for (const row of rows) {
      const raised = FLAG_NAMES.filter((flag) => row[flag]);
      assert.deepEqual(raised, FLAG_NAMES.includes(row.promptId) ? [row.promptId] : [], row.promptId);
    }
    assert.equal(byId.near_duplicate.duplicate_of, 'original');
    assert.deepEqual(Object.values(totals.flags), Array(FLAG_NAMES.length).fill(1));
  });

  it('counts words, short turns, thanks and openings', async () => {
    const { totals, byId } = await screen(
      await generatedFolder([
        {
          turns: [
            'One two three.',
            'Can you make it a bit shorter?',
            'One two.',
            { content: 'Thanks', simulated: true },
          ],
        },
        { turns: ['Four.', 'can you MAKE it rhyme, rhyme, rhyme'] },
      ]),
    );
    const table = Object.fromEntries(qualityRows(totals));
    assert.equal(table['Words in a user turn, on average'], '5.0');
    assert.equal(table['Words in an assistant turn, on average'], '2.0');
    assert.equal(table['User turns of up to 5 words'], '33.3%');
    assert.equal(table['User turns with thanks'], '33.3%');
    assert.equal(table['Commonest user openings'], '“can you make” 66.7%');
    assert.deepEqual([byId.p0.simulated, byId.p1.simulated, byId.p1.user_distinct_words], [true, false, 5]);
  });

  it('measures diversity as the different words in a draw of 1,000', async () => {
    const diversity = async (turn) =>
      (await screen(await generatedFolder([{ turns: ['Hello.', turn] }]))).totals.lexicalDiversity;
    assert.equal(await diversity(`${words(10, 'w')} `.repeat(500)), 10);
    assert.ok((await diversity(words(5000, 'w'))) >= 998);
    assert.equal(await diversity('too few'), null);
  });

  it('gives the same result however the ledger is split', async () => {
    const many = Array.from({ length: 3000 }, (_, n) => ({
      turns: [words(30, `a${n % 1000}_`), `${words(3, `u${(n % 1000) % 37}`)} and ${n % 1000}`],
    }));
    const [one, seven] = await Promise.all(
      [1, 7].map(async (segments) => screen(await generatedFolder(many, { segments }))),
    );
    assert.equal(JSON.stringify(one), JSON.stringify(seven));
    assert.equal(one.totals.flags.near_duplicate, 2000);
  });

  it('reads the text once, until the ledger or the release settings change', async () => {
    const folder = await generatedFolder([{}, { reached: false }]);
    const first = await screen(folder);
    const again = await screen(folder, { before: (db) => db.run('DROP VIEW conversations') });
    assert.equal(JSON.stringify(again), JSON.stringify(first));
    appendFileSync(folder.private('ledger', '2-0.jsonl'), `${JSON.stringify(ledgerRecord({}, 1))}\n`);
    assert.equal((await screen(folder)).totals.conversations, 2);
    assert.equal((await screen(folder, { release: { exclude: ['p0'] } })).totals.conversations, 1);
  });

  it('copes with an empty ledger', async () => {
    const { totals } = await screen(await generatedFolder([{ reached: false }]));
    assert.equal(totals.conversations, 0);
    assert.doesNotMatch(JSON.stringify(qualityRows(totals)), /NaN/);
  });

  it('stops when it is cancelled', async () => {
    await assert.rejects(screen(await generatedFolder([{}]), { signal: AbortSignal.abort() }), { name: 'AbortError' });
  });
});
