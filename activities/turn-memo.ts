import type { TurnResult } from '../core/selfplay/conversation.ts';
import type { TurnState } from '../core/selfplay/take-turn.ts';

export interface RememberedTurn {
  state: TurnState;
  result: Promise<TurnResult>;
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

  remember(key: string, turn: RememberedTurn): RememberedTurn {
    this.turns.set(key, turn);
    turn.result.then(
      (result) => this.finish(key, result.turn?.content.length ?? 0),
      () => this.turns.delete(key),
    );
    return turn;
  }

  private finish(key: string, chars: number): void {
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
