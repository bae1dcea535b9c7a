import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { historyFromJSON } from '@temporalio/common/proto-utils';
import { Worker } from '@temporalio/worker';
import { describe, it } from 'mocha';
import { replayFile } from '../../client/replay.ts';
import { packagePath } from '../../core/package.ts';
import { installRuntime } from '../../worker/runtime.ts';
import { workflowBundle } from '../../worker/start-worker.ts';
import { runCli } from '../support/cli.ts';
import { scratch } from '../support/scratch.ts';

const HISTORIES = packagePath('test', 'workflows', 'histories');
const CONVERSATION = readFileSync(join(HISTORIES, '0.1.0-conversation-completed.json'), 'utf8');

describe('recorded histories', () => {
  it('of every workflow type replay against the current code', async () => {
    const types = new Set();
    for (const name of readdirSync(HISTORIES)) types.add((await replayFile(join(HISTORIES, name))).workflowType);
    assert.deepEqual(types, new Set(['combineDatasets', 'conversation', 'generateDataset', 'partition']));
  });

  it('catch a change to the order of turns', async () => {
    const code = readFileSync(workflowBundle.codePath, 'utf8');
    const changed = code.replace("return [{ kind: 'persona' }]", "return [{ kind: 'assistant' }]");
    assert.notEqual(changed, code);
    installRuntime(() => {});
    await assert.rejects(
      Worker.runReplayHistory({ workflowBundle: { code: changed } }, historyFromJSON(JSON.parse(CONVERSATION))),
      {
        name: 'DeterminismViolationError',
      },
    );
  });

  it('end `colloquy replay` with status 1 when they do not match, and 2 when they are not histories', async () => {
    const cwd = scratch({ 'other.json': CONVERSATION.replaceAll('personaTurn', 'judgeTurn'), 'empty.json': '{}' });
    const other = await runCli(['replay', 'other.json'], { cwd });
    assert.equal(other.status, 1);
    assert.match(other.stderr, /does not replay this history[^]*judgeTurn/);
    assert.equal((await runCli(['replay', 'empty.json'], { cwd })).status, 2);
  });
});
