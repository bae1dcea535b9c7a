import type { Demand } from '../../model/demand.ts';
import type { Failure } from '../../model/outcome.ts';
import type { Spend } from '../../model/spend.ts';
import type { Fault } from '../replies/faults.ts';
import type { Script } from './script.ts';
import type { EndReason, Turn, Verdict } from './turn.ts';

/** The two roles that can answer the user. */
export type Contender = 'assistant' | 'rival';

/** One paid call, or one call of a tool. */
export type Step =
  | { kind: 'persona' | Contender | 'judge' }
  /** The judge compares the two contenders' replies, with this one's shown first. */
  | { kind: 'compare'; first: Contender }
  /** Runs the call at this index of the assistant's latest message. */
  | { kind: 'tool'; index: number };

/** The judge's choice between two replies, in one order. */
export interface Preference {
  better: Contender | 'tie';
  /** Set if the built-in simulator made the choice. */
  simulated?: boolean;
  reason: string;
}

/** Results that are paid for, and wait for others before they become turns. */
export interface Pending {
  replies?: Partial<Record<Contender, Turn>>;
  /** By the contender whose reply was shown first. */
  preferences?: Partial<Record<Contender, Preference>>;
  /** By the index of the call. */
  toolResults?: Record<number, Turn>;
}

export type Ending = { endReason: EndReason; failure?: undefined } | { failure: Failure; endReason?: undefined };

/** A conversation in progress. `nextSteps` reads it, and `recordResult` advances it. */
export interface Conversation {
  script: Script;
  turns: Turn[];
  pending?: Pending;
  /** For each step that has to be tried again, why its earlier replies were rejected. */
  faults?: Record<string, Fault[]>;
  /** Set if the text was ended by something other than its last message. */
  endReason?: EndReason;
  verdict?: Verdict;
  failure?: Failure;
  /** What this execution has spent. */
  spend: Spend[];
}

/** What a step produced. It has at most one of these, and none if it was cancelled before it had a reply. */
export interface StepOutput {
  turn?: Turn;
  preference?: Preference;
  verdict?: Verdict;
  /** Why the reply was rejected. The step is then taken again. */
  fault?: Fault;
  ending?: Ending;
}

/** The result of a step's activity. It names its step, so that a conversation can be rebuilt from its history alone. */
export interface StepResult extends StepOutput {
  step: Step;
  spend: Spend[];
  demand?: Demand;
  /** The worker may not make this conversation's calls, so the step must go to the job's own workers. */
  declined?: boolean;
}
