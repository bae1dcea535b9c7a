import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../format.ts';
import { Gate } from './capacity/gate.ts';
import { MAX_WAIT_MS } from './capacity/rejection-streaks.ts';
import type { ChatClient, Reply } from './chat-client.ts';
import type { ChatRequest } from './chat-request.ts';
import { spendOf, type Outcome } from './outcome.ts';
import { PROBE_CAP, probeLike } from './probe.ts';
import { MIN_CAP } from './request-format.ts';
import type { Spend } from './spend.ts';

export interface Timing {
  /** The longest wait for a plain reply or for a stream's first token: queueing and thinking included. */
  deadlineMs: number;
  /** The longest wait for a stream's next token. */
  stallMs: number;
  /** The first wait before a retry or a probe. Later ones are longer. */
  backoffMs: number;
}

export interface ReplicaOptions extends Timing {
  /** The name that users see, such as `default#2`. */
  label: string;
  /** A hash of the URL and the model. It may be stored, unlike the URL, which can hold a key. */
  digest: string;
  client: ChatClient;
  /** Whether its calls use the flex tier, on which a wait of many minutes is normal. */
  isFlex: boolean;
  onNotice: (notice: string) => void;
}

export interface SendOptions {
  /** Puts the call at the front of the line. */
  first: boolean;
  /** Withdraws a call that is still waiting. One that has left is paid for, so its reply is always awaited. */
  signal?: AbortSignal;
  shouldStop?: (textSoFar: string) => boolean;
  isProbe?: boolean;
}

const MINUTE_MS = 60_000;
const THROTTLED_NOTICE_MS = 15_000;
const THROTTLES_BEFORE_AVOIDING = 3;
/** Any quota per minute has been refilled by now, so a call that is still refused will never pass as it is. */
const QUOTA_REFILLED_MS = 2 * MINUTE_MS;
/** The wait between probes doubles this often: to 8 s if they are free, and to 17 minutes if they are billed. */
const MAX_DOUBLINGS = { free: 5, billed: 12 };

/** One model on one server: how many calls it can take, and whether it works. */
export class Replica {
  readonly gate: Gate;
  readonly label: string;
  readonly digest: string;
  /** Why no calls are sent to it, while that lasts. */
  heldFor?: string;
  /** When it was first held since it last answered a real call. */
  heldSince?: number;
  /** Errors since the last completion, from any conversation. */
  errorStreak = 0;
  private throttling?: { cause: string; since: number; count: number; avoidUntil: number };
  private throttlingNoticeAt = -Infinity;
  private progressAt = 0;
  private probing?: Promise<boolean>;
  private probeCap = PROBE_CAP;
  private failedProbes = 0;
  private nextProbeAt = 0;
  private readonly probeSpend: Spend[] = [];
  private readonly options: ReplicaOptions;

  constructor(options: ReplicaOptions) {
    this.options = options;
    this.label = options.label;
    this.digest = options.digest;
    this.gate = new Gate(options.isFlex ? { maxMeanMs: 20 * MINUTE_MS } : {});
  }

  /** Why this replica is getting nothing done, if it is not. */
  get trouble(): string | undefined {
    if (this.heldFor) return `endpoint ${this.label}: ${this.heldFor}`;
    const quietMs = this.gate.calls > 0 || this.isAvoided ? Date.now() - this.progressAt : 0;
    if (this.throttling && quietMs > THROTTLED_NOTICE_MS) {
      return `endpoint ${this.label} is throttling (${this.throttling.cause})`;
    }
    if (quietMs <= (this.options.isFlex ? 15 : 3) * MINUTE_MS) return undefined;
    return `endpoint ${this.label} has not answered for ${formatDuration(quietMs / 1000)}`;
  }

  /** Whether it has lately throttled several calls and served none, so that another replica is the better choice. */
  get isAvoided(): boolean {
    const { count = 0, avoidUntil = 0 } = this.throttling ?? {};
    return count >= THROTTLES_BEFORE_AVOIDING && Date.now() < avoidUntil;
  }

  /** Makes one call. The result is undefined if the call was withdrawn or turned away before it was sent. */
  async send(request: ChatRequest, options: SendOptions): Promise<(Reply & { ms: number }) | undefined> {
    const { isProbe = false, shouldStop } = options;
    const { client, deadlineMs, stallMs, isFlex } = this.options;
    const permit = await this.gate.enter(options);
    if (!permit) return undefined;
    const startedAt = Date.now();
    if (this.gate.calls === 1 && !this.throttling) this.progressAt = startedAt;
    const reply = await client.complete(request, {
      deadlineMs: isProbe && !isFlex ? Math.min(deadlineMs, 5 * MINUTE_MS) : deadlineMs,
      stallMs,
      shouldStop,
      isProbe,
      lastResort: isProbe || startedAt - (this.throttling?.since ?? startedAt) > QUOTA_REFILLED_MS,
      onStream: permit.onStream,
      onFirstToken: () => {
        this.progressAt = Date.now();
        permit.onFirstToken();
      },
    });
    this.record(reply, isProbe);
    if (reply.kind === 'throttled') permit.release({ ...reply, kind: 'rejected' });
    else permit.release({ kind: reply.kind === 'completion' ? 'served' : 'failed' });
    return { ...reply, ms: Date.now() - startedAt };
  }

  /** Sends the calls that wait for this throttling replica back, to choose another. */
  shedCalls(): void {
    this.gate.turnAway();
    if (Date.now() - this.throttlingNoticeAt < 10 * MINUTE_MS) return;
    this.throttlingNoticeAt = Date.now();
    const cause = this.throttling?.cause;
    this.options.onNotice(`Endpoint ${this.label} is throttling (${cause}). Its calls go to other replicas meanwhile.`);
  }

  /** Whether a probe succeeds. If it does not, the replica is held. All who ask at once share one probe. */
  probe(like: ChatRequest): Promise<boolean> {
    return (this.probing ??= this.runProbe(like).finally(() => (this.probing = undefined)));
  }

  /** Probes a held replica, if it is time to. */
  probeIfDue(like: ChatRequest): void {
    if (this.heldFor && Date.now() >= this.nextProbeAt) void this.probe(like);
  }

  /** What probes have cost since this was last asked. The asker's conversation carries it to the ledger. */
  takeProbeSpend(): Spend[] {
    return this.probeSpend.splice(0);
  }

  private record(outcome: Outcome, isProbe: boolean): void {
    const now = Date.now();
    if (outcome.kind === 'error') this.errorStreak++;
    if (outcome.kind === 'hold') {
      // An account that can pay for a probe but not for a reply must stay held.
      if (outcome.fix) this.probeCap = MIN_CAP;
      this.hold(outcome.cause, outcome);
    }
    if (outcome.kind === 'throttled') {
      const { since = now, count = 0 } = this.throttling ?? {};
      const waitMs = Math.max(this.options.backoffMs * 2 ** Math.min(count, 16), outcome.retryAfterMs ?? 0);
      const avoidUntil = now + Math.min(waitMs, MAX_WAIT_MS);
      this.throttling = { cause: outcome.cause, since, count: count + 1, avoidUntil };
    }
    if (outcome.kind !== 'completion') return;
    [this.errorStreak, this.progressAt, this.throttling] = [0, now, undefined];
    if (!isProbe && !this.heldFor) [this.failedProbes, this.heldSince, this.probeCap] = [0, undefined, PROBE_CAP];
  }

  private async runProbe(like: ChatRequest): Promise<boolean> {
    let reply = await this.sendProbe(like, this.probeCap);
    // The small cap may itself be what is rejected, as when a role's budget for thinking is larger.
    if (reply?.kind === 'error' && (reply.status === 400 || reply.status === 422)) {
      reply = await this.sendProbe(like, Infinity);
    }
    if (reply?.kind === 'error') this.hold(`it is failing (${reply.cause})`, reply);
    if (reply?.kind === 'refused') this.hold(`it refuses even a tiny request: ${reply.failure.cause}`, reply);
    if (reply?.kind === 'throttled') {
      if (this.heldFor) this.hold(`it is throttling (${reply.cause})`, reply);
      await sleep(this.options.backoffMs);
    }
    if (reply?.kind !== 'completion') return false;
    if (this.heldFor) this.options.onNotice(`Endpoint ${this.label} answers again.`);
    this.heldFor = undefined;
    return true;
  }

  private async sendProbe(like: ChatRequest, cap: number): Promise<Reply | undefined> {
    const reply = await this.send(probeLike(like, cap), { first: true, isProbe: true });
    const spend = reply && spendOf(like.model, reply);
    if (spend) this.probeSpend.push(spend);
    return reply;
  }

  private hold(cause: string, { usage }: Outcome): void {
    if (!this.heldFor) this.options.onNotice(`Waiting for endpoint ${this.label}: ${cause}`);
    this.heldFor = cause;
    this.heldSince ??= Date.now();
    if (Date.now() >= this.nextProbeAt) {
      const doublings = Math.min(this.failedProbes++, usage?.output ? MAX_DOUBLINGS.billed : MAX_DOUBLINGS.free);
      this.nextProbeAt = Date.now() + this.options.backoffMs * 2 ** doublings;
    }
    this.gate.turnAway();
  }
}
