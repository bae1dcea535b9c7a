import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../format.ts';
import { Gate } from './capacity/gate.ts';
import { classifyReply } from './classify-reply.ts';
import { charsOf, type ChatRequest } from './chat-request.ts';
import { Dialect, type RequestBody } from './dialect.ts';
import type { Objection, Outcome } from './outcome.ts';
import type { Spend } from './spend.ts';
import type { Transport } from './transport.ts';

export interface Timing {
  /** The whole of one call: queueing, thinking and padding included. */
  deadlineMs: number;
  /** The first wait before a retry or a probe; later ones double. */
  backoffMs: number;
}

const PROBE_DEADLINE_MS = 5 * 60_000;
const THROTTLED_NOTICE_MS = 15_000;
const SILENT_NOTICE_MS = 3 * 60_000;

/** One model on one server: its gate, its dialect, and whether it works. */
export class Replica {
  readonly gate = new Gate();
  /** Why no calls are sent to it, while that lasts. */
  heldFor?: string;
  /** Errors since the last completion, from any conversation. */
  errorStreak = 0;
  private readonly dialect = new Dialect();
  private probing?: Promise<boolean>;
  private failedProbes = 0;
  private nextProbeAt = 0;
  private probeSpend: Spend[] = [];
  private progressAt = 0;
  private throttledFor?: string;
  readonly label: string;
  /** Of its URL and model. It may be stored, where the URL may not: that can hold a key. */
  readonly digest: string;
  private readonly transport: Transport;
  private readonly timing: Timing;
  private readonly onNotice: (notice: string) => void;

  constructor(label: string, digest: string, transport: Transport, timing: Timing, onNotice: (notice: string) => void) {
    this.label = label;
    this.digest = digest;
    this.transport = transport;
    this.timing = timing;
    this.onNotice = onNotice;
  }

  /** Why this replica is getting nothing done, if it is not. */
  get trouble(): string | undefined {
    if (this.heldFor) return `endpoint ${this.label}: ${this.heldFor}`;
    const quiet = this.gate.calls > 0 ? Date.now() - this.progressAt : 0;
    if (this.throttledFor && quiet > THROTTLED_NOTICE_MS)
      return `endpoint ${this.label} is throttling (${this.throttledFor})`;
    return quiet > SILENT_NOTICE_MS
      ? `endpoint ${this.label} has not answered for ${formatDuration(quiet / 1000)}`
      : undefined;
  }

  /**
   * Makes one call, respelling it if the server objects to its form. Undefined if it was never sent. `signal` only
   * withdraws a call that is waiting: one that has left is paid for, so its reply is always awaited.
   */
  async send(
    request: ChatRequest,
    options: { first: boolean; signal?: AbortSignal; deadlineMs?: number },
  ): Promise<(Outcome & { ms: number }) | undefined> {
    const leave = await this.gate.enter(options);
    if (!leave) return undefined;
    const started = Date.now();
    if (this.gate.calls === 1 && !this.throttledFor) this.progressAt = started;
    const outcome = await this.converse(request, Math.min(options.deadlineMs ?? Infinity, this.timing.deadlineMs));

    if (outcome.kind === 'error') this.errorStreak++;
    if (outcome.kind === 'throttled') this.throttledFor = outcome.cause;
    if (outcome.kind === 'hold') this.hold(outcome.cause);
    if (outcome.kind === 'completion')
      [this.errorStreak, this.progressAt, this.throttledFor] = [0, Date.now(), undefined];
    if (outcome.kind === 'completion' && !options.deadlineMs) this.failedProbes = 0;
    if (outcome.kind === 'throttled') leave({ ...outcome, kind: 'rejected' });
    else leave({ kind: outcome.kind === 'completion' ? 'served' : 'failed' });
    return { ...outcome, ms: Date.now() - started };
  }

  /**
   * Whether a tiny request with the same settings as `like` succeeds; holds the replica if not.
   * All who ask at once share one call.
   */
  probe(like: ChatRequest): Promise<boolean> {
    return (this.probing ??= this.sendProbe(like).finally(() => (this.probing = undefined)));
  }

  /** Probes a held replica, if it is time to. */
  retryIfDue(like: ChatRequest): void {
    if (this.heldFor && Date.now() >= this.nextProbeAt) void this.probe(like);
  }

  /** What probes have cost since this was last asked. The asker's conversation carries it to the ledger. */
  takeProbeSpend(): Spend[] {
    return this.probeSpend.splice(0);
  }

  private async converse(request: ChatRequest, deadlineMs: number): Promise<Outcome> {
    const objections: Objection[] = [];
    let body: RequestBody = this.dialect.spell(request, objections);
    for (;;) {
      const outcome = classifyReply(await this.transport.post(body, deadlineMs), charsOf(body.messages));
      if (outcome.kind === 'completion') this.dialect.accepted(body, objections);
      if (!outcome.objection || outcome.usage) return outcome;
      objections.push(outcome.objection);
      this.dialect.learn(outcome.objection);
      const respelled = this.dialect.spell(request, objections);
      if (JSON.stringify(respelled) === JSON.stringify(body)) return outcome;
      body = respelled;
    }
  }

  private async sendProbe(like: ChatRequest): Promise<boolean> {
    const request: ChatRequest = { ...like, messages: [{ role: 'user', content: 'Reply with OK.' }] };
    const outcome = await this.send(request, { first: true, deadlineMs: PROBE_DEADLINE_MS });
    if (outcome?.usage) this.probeSpend.push(spendOf(like.model, outcome.usage));
    if (outcome?.kind === 'error') this.hold(`it is failing (${outcome.cause})`);
    if (outcome?.kind === 'refused') this.hold(outcome.failure.cause);
    if (outcome?.kind === 'throttled') await sleep(this.timing.backoffMs);
    if (outcome?.kind !== 'completion') return false;
    if (this.heldFor) this.onNotice(`Endpoint ${this.label} answers again.`);
    this.heldFor = undefined;
    return true;
  }

  private hold(cause: string): void {
    if (!this.heldFor) this.onNotice(`Waiting for endpoint ${this.label}: ${cause}`);
    this.heldFor = cause;
    if (Date.now() >= this.nextProbeAt)
      this.nextProbeAt = Date.now() + this.timing.backoffMs * 2 ** Math.min(this.failedProbes++, 5);
    this.gate.turnAway();
  }
}

export function spendOf(model: string, { input, cachedInput, output }: Omit<Spend, 'model' | 'calls'>): Spend {
  return { model, calls: 1, input, cachedInput, output };
}
