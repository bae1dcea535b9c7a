import { hash } from 'node:crypto';
import { comparisonCriteria, DEFAULT_CRITERIA } from '../../generate/job/judge-settings.ts';
import type { Job } from '../../generate/job/schema.ts';
import { fillTemplate, placeholdersIn } from '../../generate/job/template.ts';
import { FAULTS } from '../../generate/replies/faults.ts';
import type { Contender } from '../../generate/self-play/conversation.ts';
import type { Instructions } from '../../generate/self-play/instructions.ts';
import { roleSettings, type RoleSettings } from '../../generate/self-play/script.ts';
import type { StepRequest } from '../../generate/self-play/step-request.ts';
import { takeStep, type StepContext } from '../../generate/self-play/take-step.ts';
import type { Spend } from '../../model/spend.ts';
import type { AnswerLog, Attempt } from './answer-log.ts';
import type { HumanPair } from './human-pairs.ts';

/** A job's judge, as it compares pairs that have none of the job's columns. */
export interface PairJudge {
  /** Identifies all that its answers depend on. */
  id: string;
  settings: RoleSettings;
  criteria: Record<string, string>;
  instructions: string;
  /** Sentences for the user on how it differs from the judge of a run. */
  notes: string[];
}

export function pairJudgeOf(job: Job, { compare: instructions }: Instructions): PairJudge {
  const role = roleSettings(job, 'judge');
  const settings = { ...role, system: role.system && fillTemplate(role.system, new Map()) };
  const { usable = [], unusable = [] } = Object.groupBy(
    Object.entries(comparisonCriteria(job.judge?.criteria ?? DEFAULT_CRITERIA)),
    ([, description]) => (placeholdersIn(description).length > 0 ? 'unusable' : 'usable'),
  );
  const { model, system, temperature, body } = settings;
  const criteria = usable.toSorted(([a], [b]) => (a < b ? -1 : 1));
  return {
    id: hash('sha256', JSON.stringify([criteria, model, system, temperature, body, instructions])).slice(0, 16),
    settings,
    criteria: Object.fromEntries(usable),
    instructions,
    notes: [
      ...unusable.map(
        ([name]) => `The criterion "${name}" is left out, because it uses a column that these pairs lack.`,
      ),
      ...(system === role.system
        ? []
        : ['The columns in roles.judge.system are left blank, because these pairs lack them.']),
    ],
  };
}

/**
 * Whether an earlier attempt settles a comparison. Unreadable replies were paid for, and are a finding about the judge.
 * Any other failure is the endpoint's, and may not happen again.
 */
export function isSettled(attempt: Attempt | undefined, { settings }: PairJudge): boolean {
  if (!attempt?.failure) return attempt?.preference !== undefined;
  return Object.hasOwn(FAULTS, attempt.failure.kind) && attempt.maxTokens === settings.maxTokens;
}

/** Has the judge compare a pair in one order, by the step that a run uses, and logs each attempt as soon as it is paid for. */
export async function comparePair(
  judge: PairJudge,
  { pair, first }: { pair: HumanPair; first: Contender },
  log: AnswerLog,
  context: Omit<StepContext, 'onSpend'>,
): Promise<void> {
  const texts = first === 'assistant' ? [pair.chosen, pair.rejected] : [pair.rejected, pair.chosen];
  const request: StepRequest = {
    step: { kind: 'compare', first },
    settings: judge.settings,
    criteria: judge.criteria,
    instructions: { compare: judge.instructions },
    assistantSystem: pair.system,
    messages: pair.context,
    replies: texts.map((content) => ({ role: 'assistant', content })),
  };
  for (;;) {
    const earlier = log.attemptsAt(pair.id, first);
    const faults = earlier
      .slice(earlier.findLastIndex(({ failure }) => failure) + 1)
      .flatMap(({ fault }) => fault ?? []);
    const spend: Spend[] = [];
    const attempt = { pair: pair.id, first, spend, maxTokens: judge.settings.maxTokens };
    const onSpend = (entry: Spend): void => void spend.push(entry);
    const { preference, fault, ending } = await takeStep({ ...request, faults }, { ...context, onSpend }).catch(
      async (error: unknown) => {
        if (spend.length > 0) await log.add(attempt);
        throw error;
      },
    );
    await log.add({ ...attempt, preference, fault, failure: ending?.failure });
    if (!fault) return;
  }
}
