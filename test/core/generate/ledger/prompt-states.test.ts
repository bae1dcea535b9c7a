import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { openLedger } from '../../../../core/generate/ledger/ledger-tables.ts';
import { promptStates } from '../../../../core/generate/ledger/prompt-states.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { generatedFolder } from '../../../support/generated-folder.ts';

const verdict = (rubric, reason) => ({ rubric, reason, model: 'm', simulated: false, scores: [] });
const judging = (judgedRecord, fields) => ({ judgedRecord, turns: [], ...fields });
const UNREADABLE = { kind: 'bad_verdict', cause: 'It was not JSON.' };

/** The state of one prompt with these records, saved in this order, under each of the options. */
async function statesOf(records, ...optionSets) {
  const folder = await generatedFolder(records.map((record, savedAt) => ({ promptId: 'p', savedAt, ...record })));
  return Database.with({}, async (db) => {
    const ledger = await openLedger(db, folder);
    const found = [];
    for (const options of optionSets) {
      const { id, status, verdict } = await db.one(
        `FROM ${await promptStates(db, ledger, { purpose: 'queue', ...options })}`,
      );
      found.push([id, status, verdict?.reason].filter(Boolean).join(' '));
    }
    return found;
  });
}

describe('the state of a prompt', () => {
  it('has the first verdict under the present rubric, and is open with none', async () => {
    const records = [
      { id: 'text', verdict: verdict('a', 'first') },
      judging('text', { verdict: verdict('b', 'other') }),
      judging('text', { verdict: verdict('a', 'second') }),
      { id: 'straggler', verdict: verdict('c', 'about another text') },
    ];
    assert.deepEqual(await statesOf(records, { rubric: 'a' }, { rubric: 'b' }, { rubric: 'c' }, {}), [
      'text done first',
      'text done other',
      'text open',
      'text done',
    ]);
  });

  it('is failed while its finished text cannot be judged, and done once it is or needs no judge', async () => {
    const text = { id: 'text', endReason: 'resolved', failure: UNREADABLE };
    assert.deepEqual(await statesOf([text], { rubric: 'a' }, {}), ['text failed', 'text done']);
    const later = judging('text', { verdict: verdict('a', 'late') });
    assert.deepEqual(await statesOf([text, later], { rubric: 'a' }), ['text done late']);
  });

  it('releases the earlier edition until its replacement has a verdict', async () => {
    const records = [
      { id: 'old', verdict: verdict('a', 'fine') },
      { id: 'new', edition: 1, endReason: 'resolved', failure: UNREADABLE },
    ];
    const states = await statesOf(records, { rubric: 'a', purpose: 'release' }, { rubric: 'a' });
    assert.deepEqual(states, ['old done fine', 'new failed']);
  });

  it('keeps replies that await their comparison, though an empty record follows them', async () => {
    const unfinished = { status: 'open', turns: [] };
    const records = [
      { ...unfinished, id: 'paid', pending: '{"replies":{}}' },
      { ...unfinished, id: 'empty', spend: [] },
    ];
    assert.deepEqual(await statesOf(records, {}), ['paid open']);
  });
});
