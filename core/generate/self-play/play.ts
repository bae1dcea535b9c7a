import { randomUUID } from 'node:crypto';
import type { Spend } from '../../model/spend.ts';
import type { Conversation } from './conversation.ts';
import { endReasonOf, nextSteps } from './next-step.ts';
import { recordResult } from './record-result.ts';
import { sizeFailure } from './size-limits.ts';
import { stepRequest } from './step-request.ts';
import { takeStep, type StepContext } from './take-step.ts';

/** Plays a conversation to its end in this process. It takes the same steps as the workflow, and records nothing. */
export async function play(
  conversation: Conversation,
  context: Omit<StepContext, 'onSpend'>,
  onStep?: () => void,
): Promise<void> {
  const key = randomUUID();
  for (let steps = nextSteps(conversation); steps.length > 0; steps = nextSteps(conversation)) {
    await Promise.all(
      steps.map(async (step) => {
        const spend: Spend[] = [];
        const output = await takeStep(stepRequest(conversation, step, key), {
          ...context,
          onSpend: (entry) => spend.push(entry),
        });
        recordResult(conversation, step, { ...output, spend });
      }),
    );
    if (!endReasonOf(conversation)) conversation.failure ??= sizeFailure(conversation);
    onStep?.();
  }
}
