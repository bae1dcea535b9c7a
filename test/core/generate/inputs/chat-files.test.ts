import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { loadChatRows, loadUserTexts } from '../../../../core/generate/inputs/chat-files.ts';
import { openAccess } from '../../../../core/storage/folder/file-access.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { jsonLines, scratch } from '../../../support/scratch.ts';

const say = (role, content) => ({ role, content });
const ROWS = [
  { id: 'a', messages: [say('system', 'Be brief.'), say('user', 'One?'), say('assistant', '1'), say('user', 'Two?')] },
  { instruction: 'Add.', input: '2, 2', output: '4' },
  { prompt: [say('user', 'Three?')], completion: [say('assistant', '3')] },
  { prompt: '' },
];

describe("a user's own chat files", () => {
  it('give every user text, from every split', () =>
    Database.with({}, async (db) => {
      const access = openAccess(scratch({ 'evals/test.jsonl': jsonLines(ROWS), 'more.csv': 'problem\nFive?' }));
      const rows = await db.all(`FROM ${await loadUserTexts(db, ['evals', 'more.csv'], { access })}`);
      assert.deepEqual(
        rows.map((row) => `${row.source} ${row.text}`),
        ['0 One?', '0 Two?', '0 Add.\n\n2, 2', '0 Three?', '1 Five?'],
      );
    }));

  it('give whole chats, with the answers of instruction rows', () =>
    Database.with({}, async (db) => {
      const { table, blank } = await loadChatRows(db, 'c.jsonl', {
        access: openAccess(scratch({ 'c.jsonl': jsonLines(ROWS) })),
      });
      const rows = await db.all(`FROM ${table}`);
      assert.deepEqual([blank, rows[0].id, rows[0].system], [1, 'a', 'Be brief.']);
      assert.deepEqual(
        rows.map((row) => JSON.parse(row.messages)),
        [
          ROWS[0].messages.slice(1),
          [say('user', 'Add.\n\n2, 2'), say('assistant', '4')],
          [say('user', 'Three?'), say('assistant', '3')],
        ],
      );
    }));
});
