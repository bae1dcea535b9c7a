import type { LedgerRecord } from '../ledger/record.ts';
import type { RunRecord } from '../run/run-record.ts';
import { ConversationMeter } from './conversation-meter.ts';
import type { Withheld } from './flags.ts';

let meter: ConversationMeter | undefined;

/** Why the release will leave this record out, or null. It cannot know about `over_target`, which depends on the others. */
export function withheldReason(record: LedgerRecord, job: RunRecord['job']): Withheld | null {
  const sourceId = job.prompts.repeat > 1 ? record.promptId.replace(/-r\d+$/, '') : record.promptId;
  if ([record.promptId, sourceId].some((id) => job.release.exclude.includes(id))) return 'excluded';
  const scoreOf = (criterion: string): number =>
    record.verdict?.scores.find(({ name }) => name === criterion)?.score ?? 0;
  if (Object.entries(job.judge?.minScore ?? {}).some(([criterion, floor]) => scoreOf(criterion) < floor))
    return 'low_score';
  meter ??= new ConversationMeter();
  return meter.measure({
    ...record,
    contents: record.turns.map((turn) => turn.content),
    speakers: record.turns.map((turn) => turn.role[0]).join(''),
    excluded: false,
    prompt: job.release.redact ? record.prompt : null,
  }).withheld;
}
