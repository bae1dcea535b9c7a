import { readFile } from 'node:fs/promises';
// This needs the SDK's packages to share one protobufjs, which is why package.json names that.
import { historyFromJSON } from '@temporalio/common/proto-utils';
import { Worker } from '@temporalio/worker';
import { describe } from '../activities/ownership.ts';
import { ColloquyError, InputError, messageOf } from '../core/errors.ts';
import { OutputFolder } from '../core/storage/folder/output-folder.ts';
import { conversationWorkflowId } from '../temporal-config/names.ts';
import { installRuntime } from '../worker/runtime.ts';
import { workflowBundle } from '../worker/start-worker.ts';
import { Session, type SessionOptions } from './session.ts';

type History = ReturnType<typeof historyFromJSON>;

export interface Replayed {
  workflowType: string;
  events: number;
}

/** Replays a history saved by the Web UI or `temporal workflow show -o json`. It makes no model call. */
export async function replayFile(path: string): Promise<Replayed> {
  let history: History;
  try {
    history = historyFromJSON(JSON.parse(new TextDecoder().decode(await readFile(path))));
  } catch (error) {
    throw new InputError(
      `Cannot read the history ${path}: ${messageOf(error)}. Give a history's JSON, or a workflow id with --out.`,
    );
  }
  return replay(history);
}

/** Replays one of a folder's workflows. A prompt's id stands for its conversation. */
export async function replayWorkflow(id: string, output: string, options: SessionOptions = {}): Promise<Replayed> {
  const folder = new OutputFolder(output);
  const record = await folder.open();
  return Session.onFolder(folder, options, async ({ client }) => {
    const found = (await describe(client, id)) ?? (await describe(client, conversationWorkflowId(record.id, id)));
    if (!found)
      throw new InputError(
        `Temporal has no workflow or prompt "${id}" for this folder. Check the id; old histories expire.`,
      );
    return replay(await client.workflow.getHandle(found.workflowId, found.runId).fetchHistory(), found.workflowId);
  });
}

async function replay(history: History, workflowId?: string): Promise<Replayed> {
  const events = history.events ?? [];
  const started = events[0]?.workflowExecutionStartedEventAttributes;
  if (!started) throw new InputError('That history does not begin with a workflow starting. Give a whole one.');
  installRuntime(() => {});
  await Worker.runReplayHistory({ workflowBundle }, history, workflowId ?? (started.workflowId || undefined)).catch(
    (error: unknown) => {
      throw new ColloquyError(`The current code does not replay this history: ${messageOf(error)}`);
    },
  );
  return { workflowType: started.workflowType?.name ?? '', events: events.length };
}
