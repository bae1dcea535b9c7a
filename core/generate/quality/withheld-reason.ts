import type { LedgerRecord } from '../ledger/record.ts';
import type { RunRecord } from '../run/run-record.ts';
import { textOfRecord, unspokenTexts, withUnescaped, type ConversationText } from './conversation-text.ts';
import type { Withheld } from './flags.ts';
import { FoldedText } from './folded-text.ts';
import { QuotationFinder, RELEASE_RULE } from './quotation.ts';

/** Decides which of a job's conversations may be released, one at a time. */
export class ReleaseRules {
  private readonly excluded: Set<string>;
  private readonly minScores: [criterion: string, minScore: number][];
  private readonly isRedacted: boolean;
  private readonly prompt = new QuotationFinder(RELEASE_RULE);
  private readonly persona = new QuotationFinder(RELEASE_RULE);
  private readonly system = new QuotationFinder(RELEASE_RULE);

  constructor({ release, judge }: RunRecord['job']) {
    this.excluded = new Set(release.exclude);
    this.minScores = Object.entries(judge?.minScore ?? {});
    this.isRedacted = release.redact;
  }

  /** `spoken` holds what the user and the assistant said, which the caller has already folded. It is added to. */
  reasonToWithhold(conversation: ConversationText, spoken: FoldedText): Withheld | null {
    const { promptId, sourceId, scores, logTexts, persona, profile } = conversation;
    if (this.excluded.has(promptId) || this.excluded.has(sourceId)) return 'excluded';
    // A missing score fails too, so that nothing is released unjudged.
    const scoreOf = (criterion: string): number => scores?.find(({ name }) => name === criterion)?.score ?? 0;
    if (this.minScores.some(([criterion, minScore]) => scoreOf(criterion) < minScore)) return 'low_score';

    const generated = unspokenTexts(conversation).reduce((folded, text) => folded.append(text), spoken);
    const prompt = conversation.prompt ?? '';
    if (this.isRedacted && this.prompt.of(prompt, ...withUnescaped(logTexts ?? [])).isIn(generated)) {
      return 'quotes_prompt';
    }
    if (this.persona.of(persona ?? '', profile ?? '').isIn(generated)) return 'quotes_persona';
    return this.system.of(...this.privateSystemTexts(conversation)).isIn(generated) ? 'quotes_system' : null;
  }

  /** Without redaction the owner has released the prompt, wherever it was inserted, and the assistant's system prompt. */
  private privateSystemTexts({ prompt, assistantSystem, personaSystem }: ConversationText): string[] {
    if (this.isRedacted) return [assistantSystem ?? '', personaSystem ?? ''];
    if (!personaSystem) return [];
    // A prompt of a few words may be in the text by chance, and cutting there would hide a quotation of the rest.
    const isLong = prompt && prompt.length > 4 * RELEASE_RULE.whole;
    return isLong ? personaSystem.split(prompt) : [personaSystem];
  }
}

/**
 * Why the release will leave out a finished conversation, or null. The record must hold its turns and, in a job with a
 * judge, its verdict. The answer is never `over_target`, which depends on the other conversations.
 */
export function withheldReason(record: LedgerRecord, job: RunRecord['job']): Withheld | null {
  const sourceId = job.prompts.repeat > 1 ? record.promptId.replace(/-r\d+$/, '') : record.promptId;
  const spoken = new FoldedText();
  for (const { role, content } of record.turns) if (role !== 'tool') spoken.append(content);
  return new ReleaseRules(job).reasonToWithhold(textOfRecord(record, sourceId, job.release.reasoning), spoken);
}
