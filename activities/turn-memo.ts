import type { TurnResult } from '../core/generate/self-play/conversation.ts';
import type { TurnState } from '../core/generate/self-play/take-turn.ts';

export interface RememberedTurn {
  state: TurnState;
  result: TurnResult | Promise<TurnResult>;
}

const MOST_TURNS = 20_000;
const MOST_CHARS = 40_000_000;

/**
 * This worker's turns in progress, and its latest finished ones. When Temporal is unreachable the SDK drops results,
 * and the retry finds them here. They leave by age in turns, not in time, so no outage is too long.
 */
export class TurnMemo {
  private readonly turns = new Map<string, RememberedTurn>();
  private readonly finished = new Map<string, number>();
  private chars = 0;

  get(key: string): RememberedTurn | undefined {
    return this.turns.get(key);
  }

  remember(key: string, state: TurnState, result: Promise<TurnResult>): Promise<TurnResult> {
    this.turns.set(key, { state, result });
    result.then(
      (value) => this.finish(key, state, value),
      () => this.turns.delete(key),
    );
    return result;
  }

  private finish(key: string, state: TurnState, result: TurnResult): void {
    // The promise is let go, because it holds its activity's context, and so the whole request.
    this.turns.set(key, { state, result });
    const chars = result.turn?.content.length ?? 0;
    this.finished.set(key, chars);
    this.chars += chars;
    for (const [oldest, size] of this.finished) {
      if (this.finished.size <= MOST_TURNS && this.chars <= MOST_CHARS) return;
      this.finished.delete(oldest);
      this.turns.delete(oldest);
      this.chars -= size;
    }
  }
}
