import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { describe, it } from 'mocha';
import { packagePath } from '../../core/package.ts';
import { turnsIn, withProject } from '../support/project.ts';

// The last version of format 1 left this folder, and its Temporal database, when it was killed with `kill -9`. Of its six
// conversations two were saved, three were open with two recorded turns and a third in flight, and one had not started.
// Its prompts have an `input` column, which that version ignored, so it also dropped the seventh row as a repeat.
const ARCHIVE = packagePath('test', 'promises', 'fixtures', 'format-1-killed.tar.gz');
const RECORDED_TURNS = 2 * 4 + 3 * 2;

const withKilledFolder = (test) =>
  withProject({ simulator: { minMessages: 5, maxMessages: 5 } }, async (project) => {
    execFileSync('tar', ['-xzf', ARCHIVE, '--no-same-owner', '-C', project.dir]);
    const [segment] = readdirSync(project.path('out/private/ledger'));
    const saved = project
      .read('out/private/ledger', segment)
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const requests = [];
    project.endpoint.configure({ intercept: (request) => void requests.push(request) });

    const { status, stderr } = await test(project);
    assert.equal(status, 0, stderr);
    const rows = await project.rows();
    assert.equal(rows.length, 7);
    assert.equal(project.endpoint.books().served, turnsIn(rows) - RECORDED_TURNS);
    for (const { promptId, turns } of saved) {
      const { messages } = rows.find((row) => row.prompt_id === promptId);
      assert.deepEqual(
        messages.slice(1).map(({ content }) => content),
        turns.map(({ content }) => content),
      );
    }
    const openings = (role) =>
      requests.filter((request) => request.role === role).map(({ body }) => body.messages[0].content);
    assert.ok(openings('persona').every((text) => text.endsWith('The chat is empty. Write your first message.')));
    assert.ok(openings('assistant').some((text) => text.includes('It is made of glass.')));
    assert.match(stderr, /read only part of the rows behind 1 saved conversation/);
    assert.equal(project.read('out/private/incomplete-rows.txt'), `${rows[1].prompt_id}\n`);
  });

describe('a folder in format 1, with open workflows,', () => {
  it(
    'is finished by generate, with its own instructions and no recorded turn made again',
    withKilledFolder((project) => project.run()),
  );

  it(
    'has its open conversations finished by stop',
    withKilledFolder(async (project) => {
      const stopped = await project.run(['stop', 'out']);
      assert.match(stopped.stdout, /Released 5 of 6/, stopped.stderr);
      return project.run();
    }),
  );
});
