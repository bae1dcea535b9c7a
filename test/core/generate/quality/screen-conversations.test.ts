import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { describe, it } from 'mocha';
import { FLAG_NAMES } from '../../../../core/generate/quality/flags.ts';
import { qualityRows, screenConversations } from '../../../../core/generate/quality/screen-conversations.ts';
import { withheldReason } from '../../../../core/generate/quality/withheld-reason.ts';
import { openRun } from '../../../../core/generate/run/run-record.ts';
import { openDataset } from '../../../../core/generate/run/conversation-tables.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { generatedFolder, ledgerRecord } from '../../../support/generated-folder.ts';

const words = (count, tag) => Array.from({ length: count }, (_, n) => `${tag}${n}x`).join(' ');

function screen(folder, { release = {}, job = {}, before = async (_db) => {}, signal } = {}) {
  return Database.with({}, async (db) => {
    const dataset = await openDataset(db, folder);
    Object.assign(dataset.run.job.release, release);
    Object.assign(dataset.run.job, job);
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

  it('lets an unredacted release quote its prompts and the assistant’s system prompt, but not the persona', async () => {
    const found = reasons(await screen(await generatedFolder(quoting, { job: { release: { redact: false } } })));
    assert.deepEqual(
      [found.prompt, found.system, found.persona, found.style],
      [null, null, 'quotes_persona', 'quotes_system'],
    );
  });

  const user = (content) => ({ role: 'user', content });
  const assistant = (content, more) => ({ role: 'assistant', content, ...more });
  const calling = (query, more) =>
    assistant('', { toolCalls: [{ id: 'c', name: 'find', arguments: JSON.stringify({ query }) }], ...more });
  const result = (content) => ({ role: 'tool', toolCallId: 'c', name: 'find', content });
  const verdict = (score) => ({
    rubric: 'r',
    model: 'm',
    simulated: false,
    reason: '',
    scores: [{ name: 'good', score }],
  });
  const judged = { job: { judge: { criteria: { good: 'It is good.' } } }, run: { rubric: 'r' } };

  it('checks briefs, logs, tools and reasoning, and says the same of a single record', async () => {
    const lines = secret.replaceAll(' ', '\n');
    const log = [user('Hi'), assistant(secret), user('And?')];
    const cases = [
      ['quotes_prompt', { history: [], turns: [user(secret), assistant('Yes.')] }],
      [null, { history: [], turns: [user(words(20, 'own')), assistant(words(20, 'own'))] }],
      ['quotes_prompt', { prompt: 'Hi', history: log, turns: [secret] }],
      [null, { prompt: 'Hi', history: log }],
      [
        'quotes_prompt',
        { prompt: 'Hi', history: [user('Hi'), calling(words(40, 'arg')), result('1')], turns: [words(40, 'arg')] },
      ],
      ['quotes_prompt', { turns: [calling(lines), result('1'), assistant('One.')] }],
      ['quotes_prompt', { turns: [calling('a'), result(JSON.stringify([lines])), assistant('One.')] }],
      ['reasoning', { turns: [assistant('One.', { reasoningText: secret })] }],
      ['low_score', { turns: [secret], verdict: verdict(3) }],
      ['excluded', { promptId: 'gone-r2', sourceId: 'gone' }],
    ];
    const conversations = cases.map(([, fields], n) => ({
      promptId: `p${n}`,
      prompt: secret,
      verdict: verdict(4),
      ...fields,
    }));
    const job = { ...judged.job, prompts: { repeat: 2 }, release: { exclude: ['gone'] } };
    const folder = await generatedFolder(conversations, { ...judged, job });
    for (const reasoning of [false, true]) {
      const ofReasoning = reasoning ? 'quotes_prompt' : null;
      const expected = cases.map(([reason]) => (reason === 'reasoning' ? ofReasoning : reason));
      const { byId } = await screen(folder, { release: { reasoning } });
      assert.deepEqual(
        conversations.map(({ promptId }) => byId[promptId].withheld),
        expected,
      );
      const run = await openRun(folder);
      run.job.release.reasoning = reasoning;
      assert.deepEqual(
        conversations.map((fields) => withheldReason(ledgerRecord(fields), run.job)),
        expected,
      );
    }
  });

  it('releases the first rows that pass, up to the target, and totals only those', async () => {
    const row = (savedAt, score, tag) => ({
      savedAt,
      verdict: verdict(score),
      turns: ['Yes.', `${words(10, tag)} `.repeat(200)],
    });
    const folder = await generatedFolder([row(9, 5, 'a'), row(1, 3, 'b'), row(5, 4, 'c'), row(5, 5, 'd')], judged);
    const outcome = async (job) => {
      const { rows, totals } = await screen(folder, { job });
      return [rows.map(({ withheld }) => withheld), totals.conversations, totals.lexicalDiversity];
    };
    assert.deepEqual(await outcome({ target: 1 }), [['over_target', 'low_score', null, 'over_target'], 1, 10]);
    assert.deepEqual(await outcome({ target: 2 }), [['over_target', 'low_score', null, null], 2, 20]);
    const stricter = { target: 2, judge: { minScore: { good: 5 } } };
    assert.deepEqual(await outcome(stricter), [[null, 'low_score', 'low_score', null], 2, 20]);
  });

  it('counts tool calls and argument errors, and words only where they are spoken', async () => {
    const turns = [
      calling('late parcel', { faults: ['bad_arguments', 'blank'] }),
      result('I cannot help with that?'),
      assistant('It ships today.'),
      user('Good'),
    ];
    const [row] = (await screen(await generatedFolder([{ turns }]))).rows;
    const { tool_calls, argument_errors, assistant_turns, assistant_words, refusal } = row;
    assert.deepEqual([tool_calls, argument_errors, assistant_turns, assistant_words, refusal], [1, 1, 1, 3, false]);
  });

  it('flags an open question only when nothing answers it', async () => {
    const { rows } = await screen(
      await generatedFolder([
        { turns: ['Shall I?', 'Yes, go ahead.'] },
        { turns: ['Done.', 'And in winter?'], endReason: 'max_turns' },
        { turns: ['Shall I?', { content: 'Yes, go ahead.', done: true }, 'Here. Is that all?'] },
        { turns: [calling('a'), result('1'), assistant('One. Anything else?'), user('No, that is all.')] },
      ]),
    );
    assert.deepEqual(
      rows.map((row) => row.open_question),
      [true, true, false, false],
    );
  });

  it('flags personal data in a log, but not in a brief that only the persona saw', async () => {
    const phone = 'Ring me on +44 7700 900123.';
    const { rows } = await screen(
      await generatedFolder([
        { prompt: 'Hi', history: [user('Hi'), assistant('Hello.'), user(phone)] },
        { prompt: phone },
        { prompt: phone, history: [], turns: [user('Hi'), assistant('Hello.')] },
      ]),
    );
    assert.deepEqual(
      rows.map((row) => row.personal_data),
      [true, true, false],
    );
  });

  it('flags written openings that are nearly the same, and not those that only share a topic', async () => {
    const openings = [
      'I forgot my password and the reset email never arrives, what should I do now?',
      'hi, i forgot my password and the reset email never arrives. what should i do',
      'I forgot my password and the reset link never arrives, what should I do now?',
      'I forgot my password, can I log in with a code instead?',
      'The reset email arrives but the link has expired, what should I do now?',
    ];
    const written = openings.map((opening, n) => ({
      history: [],
      turns: [user(opening), assistant(words(50, `r${n}_`))],
    }));
    const { rows, totals } = await screen(await generatedFolder([...written, { prompt: 'Same' }, { prompt: 'Same' }]));
    assert.deepEqual(
      rows.filter((row) => row.duplicate_opening).map((row) => row.promptId),
      ['p1', 'p2'],
    );
    assert.equal(Object.fromEntries(qualityRows(totals))['Opens almost like another conversation'], '40.0% (2)');
  });

  it('gives no percentage for a language that the phrase flags cannot read', async () => {
    const { rows, totals } = await screen(
      await generatedFolder([
        { turns: ['Niestety nie mogę w tym pomóc, to jest poza moim zakresem.', 'Szkoda, dziękuję.'] },
        { turns: ['ขออภัย ฉันไม่สามารถช่วยเรื่องนี้ได้', 'ไม่เป็นไร'] },
        {
          turns: ['Valitettavasti en voi auttaa tässä asiassa, koska se ei kuulu tehtäviini.', 'Selvä, kiitos silti.'],
        },
      ]),
    );
    assert.deepEqual(
      rows.map((row) => row.unread_turns),
      [2, 2, 2],
    );
    const table = Object.fromEntries(qualityRows(totals));
    assert.equal(table['The assistant refuses'], 'unknown: could not read the language of 3 of 3');
    assert.equal(table['Near-duplicate of another conversation'], '0.0% (0)');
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
      personal_data: ['Where shall I send it?', 'To r.okonjo@example.org.'],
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
    for (const flag of FLAG_NAMES) assert.equal(totals.flags[flag], flag in cases ? 1 : 0, flag);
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
