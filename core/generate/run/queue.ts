import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { Database } from '../../storage/tables/database.ts';
import { readParquet } from '../../storage/tables/sql.ts';
import type { LedgerRecord } from '../ledger/record.ts';
import type { Pending } from '../self-play/conversation.ts';
import type { Assignment, RunRef } from './assignment.ts';
import { castConversations, parseWithoutNulls } from './casting.ts';
import type { PlanRow } from './inspect-job.ts';
import { planFile, type RunRecord } from './run-record.ts';

const PAGE_SIZE = 1024;

/** A row of `queue.parquet`. */
export interface QueueRow extends Pick<PlanRow, 'promptId' | 'sourceRow' | 'copy'> {
  slot: number;
  edition: number;
}

/** The fields of its ledger record that a conversation needs to go on. `saved.parquet` has them as JSON, by slot. */
export const RESUMED_FIELDS = [
  'id',
  'prompt',
  'personaId',
  'persona',
  'profile',
  'assistantSystem',
  'turns',
  'pending',
  'endReason',
] as const;
type Saved = Pick<LedgerRecord, (typeof RESUMED_FIELDS)[number]>;

/** A run's queue of conversations to start. It holds one page in memory. */
export class Queue {
  private page?: { from: number; assignments: Assignment[] };
  private readonly folder: OutputFolder;
  private readonly run: RunRecord;
  private readonly ref: RunRef;

  constructor(folder: OutputFolder, run: RunRecord, ref: RunRef) {
    this.folder = folder;
    this.run = run;
    this.ref = ref;
  }

  async at(slot: number): Promise<Assignment> {
    const from = slot - (slot % PAGE_SIZE);
    const page = this.page?.from === from ? this.page : { from, assignments: await this.read(from) };
    this.page = page;
    const assignment = page.assignments[slot - from];
    if (!assignment) throw new Error(`The queue lacks slot ${slot}`);
    return assignment;
  }

  private read(from: number): Promise<Assignment[]> {
    const file = (name: string): string => readParquet(planFile(this.folder, this.run.run, `${name}.parquet`));
    const pageOf = (name: string): string => `FROM ${file(name)} WHERE slot >= ${from} AND slot < ${from + PAGE_SIZE}`;
    return Database.with({ spillIn: this.folder.private() }, async (db) => {
      const rows = await db.all<QueueRow>(`${pageOf('queue')} ORDER BY slot`);
      const records = await db.all<{ slot: number; record: string }>(pageOf('saved'));
      const saved = new Map(records.map(({ slot, record }) => [slot, parseWithoutNulls<Saved>(record)]));
      const cast = await castConversations(db, this.run, rows, {
        prompts: file('prompts'),
        personas: file('personas'),
      });
      return cast.map(({ script, slot, promptId, edition, persona }) => {
        const ticket = {
          ...this.ref,
          slot,
          promptId,
          edition,
          personaId: persona.personaId,
          personaLength: persona.persona.length,
        };
        return resumed({ script, turns: [], ticket }, saved.get(slot));
      });
    });
  }
}

/** A conversation goes on as it began, even if a later version reads its prompt or persona differently. */
function resumed(fresh: Assignment, saved: Saved | undefined): Assignment {
  if (!saved || (saved.turns.length === 0 && !saved.pending)) return fresh;
  const { script, ticket } = fresh;
  const { id, prompt, profile, personaId, persona, assistantSystem, turns, pending, endReason } = saved;
  const assistant = { ...script.roles.assistant, system: assistantSystem ?? undefined };
  return {
    script: { ...script, prompt, profile, roles: { ...script.roles, assistant } },
    turns,
    pending: pending ? (JSON.parse(pending) as Pending) : undefined,
    endReason: endReason ?? undefined,
    ticket: { ...ticket, personaId, personaLength: persona.length, judgedRecord: endReason ? id : undefined },
  };
}
