// Self-play as a Temporal tutorial would write it: every step an ordinary activity, every setting at its default.
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { Client, Connection, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { activities, type Opening } from './activities.ts';

const OPEN_CONVERSATIONS = 100;
const [address, openings = ''] = process.argv.slice(2);
const taskQueue = 'textbook';

const client = new Client({ connection: await Connection.connect({ address }) });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue,
  workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
  activities,
});

async function converse(line: string): Promise<void> {
  const opening = JSON.parse(line) as Opening;
  try {
    await client.workflow.execute('conversation', {
      taskQueue,
      workflowId: opening.prompt_id,
      args: [opening],
      workflowIdConflictPolicy: 'USE_EXISTING',
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
    });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}

await worker.runUntil(() =>
  Readable.from(createInterface(createReadStream(openings))).forEach(converse, { concurrency: OPEN_CONVERSATIONS }),
);
