import type { StepResult } from '../core/generate/self-play/conversation.ts';
import type { Spend } from '../core/model/spend.ts';

export interface RememberedStep {
  /** What the step has been billed so far. It outlives one attempt of the activity, so that no paid call goes uncounted. */
  bill: { spend: Spend[] };
  result: StepResult | Promise<StepResult>;
}

const MAX_STEPS = 20_000;
const MAX_CHARS = 40_000_000;

/**
 * This worker's steps in progress, and its latest finished ones. When Temporal cannot be reached the SDK drops results,
 * and the retry finds them here. They are forgotten by count and not by age, so no outage is too long.
 */
export class StepMemo {
  private readonly steps = new Map<string, RememberedStep>();
  private readonly finishedSizes = new Map<string, number>();
  private chars = 0;

  get(key: string): RememberedStep | undefined {
    return this.steps.get(key);
  }

  remember(key: string, bill: RememberedStep['bill'], result: Promise<StepResult>): Promise<StepResult> {
    this.steps.set(key, { bill, result });
    result.then(
      (value) => this.finish(key, bill, value),
      () => this.steps.delete(key),
    );
    return result;
  }

  private finish(key: string, bill: RememberedStep['bill'], result: StepResult): void {
    this.steps.set(key, { bill, result });
    const { content = '', reasoningText = '', original = '' } = result.turn ?? {};
    const chars = content.length + reasoningText.length + original.length;
    this.finishedSizes.set(key, chars);
    this.chars += chars;
    for (const [oldest, size] of this.finishedSizes) {
      if (this.finishedSizes.size <= MAX_STEPS && this.chars <= MAX_CHARS) return;
      this.finishedSizes.delete(oldest);
      this.steps.delete(oldest);
      this.chars -= size;
    }
  }
}
