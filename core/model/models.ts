import { createHash, randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ColloquyError } from '../errors.ts';
import { LONGEST_WAIT_MS } from './capacity/refusals.ts';
import type { Demand } from './demand.ts';
import type { ChatRequest } from './chat-request.ts';
import { DEFAULT_ENDPOINT, endpointSettings, type Environment } from './endpoints.ts';
import type { Completion, Trouble, Usage } from './outcome.ts';
import { Replica, spendOf, type Timing } from './replica.ts';
import type { Spend } from './spend.ts';
import { Transport } from './transport.ts';

/** Thrown when an endpoint has been unusable for a while. Nothing is wrong with the prompt: try again. */
export class EndpointHeldError extends ColloquyError {
  override name = 'EndpointHeldError';
}

export interface ModelsOptions extends Partial<Timing> {
  env: Environment;
  onNotice?: (notice: string) => void;
  /** How long a call waits for a held endpoint before it is handed back, for another worker to try. */
  patienceMs?: number;
}

export interface CallOptions {
  endpoint: string;
  /** The replica that holds this conversation's prefix in its cache. */
  replica?: string;
  signal?: AbortSignal;
  onSpend: (spend: Spend) => void;
  /** Asked now and then during a streamed call, about the content and the reasoning separately. True ends the call. */
  shouldStop?: (textSoFar: string) => boolean;
}

export type Answer =
  (Completion & { usage: Usage; replica: string; ms: number }) | Extract<Trouble, { kind: 'refused' }>;

/** The calls in flight that each replica allows. */
export type Limits = Record<string, number>;

/** Errors that are simply retried: a probe for each passing 500 would be waste. */
const FREE_ERRORS = 2;
/** Errors in a row, each followed by a good probe, that fail a prompt. An endpoint failing half its calls gives that once in 250,000. */
const STRIKES = 8;
const ERRORS_OF_AN_OUTAGE = 5;
const PACE_SPAN_MS = 3000;
const MOST_SPARES = 256;

/** This worker's endpoints. It sees a call through everything that is not the prompt's fault. */
export class Models {
  private readonly workerId = randomBytes(4).toString('hex');
  private readonly replicas = new Map<string, Replica[]>();
  private reached: Limits = {};
  private readonly timing: Timing;
  private pace = { perSecond: 0, at: 0 };
  private readonly options: ModelsOptions;

  constructor(options: ModelsOptions) {
    this.options = options;
    this.timing = { deadlineMs: options.deadlineMs ?? 30 * 60_000, backoffMs: options.backoffMs ?? 250 };
  }

  /** Throws `InputError` unless this worker has the endpoint. */
  check(endpoint: string): void {
    endpointSettings(endpoint, this.options.env);
  }

  /** Open conversations that keep every gate full: the calls in flight, and spares to cover the time between turns. */
  get demand(): Demand {
    const limits = this.allReplicas.reduce((sum, replica) => sum + (replica.heldFor ? 0 : replica.gate.limit), 0);
    const calls = Math.max(limits, 16);
    // A quick endpoint needs more of them: a second's calls, which also lets Temporal do its work in batches.
    const spares = Math.min(calls / 2 + this.callsASecond, MOST_SPARES) + 16;
    return { worker: this.workerId, conversations: Math.ceil(calls + spares), at: Date.now() };
  }

  get limits(): Limits {
    return Object.fromEntries(this.allReplicas.map(({ digest, gate }) => [digest, gate.limit]));
  }

  /** Takes over what a process before this one had learned. */
  resume(reached: Limits): void {
    this.reached = reached;
    for (const { digest, gate } of this.allReplicas) gate.resume(reached[digest] ?? 0);
  }

  private get allReplicas(): Replica[] {
    return [...this.replicas.values()].flat();
  }

  private get callsASecond(): number {
    return this.pace.perSecond * Math.exp((this.pace.at - performance.now()) / PACE_SPAN_MS);
  }

  /** Why calls are waiting, if some endpoint has no replica that works. */
  get trouble(): string | undefined {
    return [...this.replicas.values()].find((replicas) => replicas.every((replica) => replica.trouble))?.[0]?.trouble;
  }

  async call(request: ChatRequest, options: CallOptions): Promise<Answer> {
    const { signal, onSpend } = options;
    let [errors, strikes, retrying] = [0, 0, false];
    for (;;) {
      // Nothing is awaited between a choice and its gate, or calls that arrive together would all choose alike.
      const replica = this.choose(request, options) ?? (await this.awaitReplica(request, options));
      const outcome = await replica.send(request, { first: retrying, signal });
      retrying = true;
      if (outcome?.usage) onSpend(spendOf(request.model, outcome.usage));
      replica.takeProbeSpend().forEach(onSpend);

      if (outcome?.kind === 'completion' && outcome.usage) {
        this.pace = { perSecond: this.callsASecond + 1000 / PACE_SPAN_MS, at: performance.now() };
        return { ...outcome, usage: outcome.usage, replica: replica.label };
      }
      if (outcome?.kind === 'refused') return outcome;
      if (outcome?.kind === 'throttled') {
        await sleep(Math.min(outcome.retryAfterMs ?? this.timing.backoffMs, LONGEST_WAIT_MS), undefined, { signal });
      }
      if (outcome?.kind !== 'error') continue;

      if (++errors > FREE_ERRORS || outcome.timedOut || replica.errorStreak >= ERRORS_OF_AN_OUTAGE) {
        const endpointWorks = !replica.heldFor && (await unlessAborted(replica.probe(request), signal));
        replica.takeProbeSpend().forEach(onSpend);
        strikes = endpointWorks ? strikes + (outcome.timedOut ? 3 : 1) : 0;
        if (strikes >= STRIKES) {
          const cause = `the endpoint fails on this conversation while it serves others (${outcome.cause})`;
          return { kind: 'refused', failure: { kind: 'endpoint_error', cause } };
        }
      }
      await sleep(this.timing.backoffMs * Math.min(errors, 3) * (0.5 + Math.random()), undefined, { signal });
    }
  }

  private choose(request: ChatRequest, { endpoint, replica: preferred, signal }: CallOptions): Replica | undefined {
    signal?.throwIfAborted();
    const replicas = this.replicasOf(endpoint, request.model);
    for (const replica of replicas) replica.retryIfDue(request);
    const working = replicas.filter((replica) => !replica.heldFor);
    const load = ({ gate }: Replica): number => gate.calls / gate.limit;
    return working.find(({ label }) => label === preferred) ?? working.sort((a, b) => load(a) - load(b))[0];
  }

  private async awaitReplica(request: ChatRequest, options: CallOptions): Promise<Replica> {
    const giveUpAt = Date.now() + (this.options.patienceMs ?? 30_000) * (1 + Math.random());
    while (Date.now() <= giveUpAt) {
      await sleep(this.timing.backoffMs, undefined, { signal: options.signal });
      const chosen = this.choose(request, options);
      if (chosen) return chosen;
    }
    throw new EndpointHeldError(`Waiting for ${this.replicasOf(options.endpoint, request.model)[0]?.trouble}`);
  }

  private replicasOf(endpoint: string, model: string): Replica[] {
    const id = `${endpoint}/${model}`;
    let replicas = this.replicas.get(id);
    if (!replicas) {
      const { urls, key } = endpointSettings(endpoint, this.options.env);
      replicas = urls.map((url, index) => {
        const label = urls.length > 1 ? `${endpoint}#${index + 1}` : endpoint;
        const transport = new Transport(url, key, endpoint === DEFAULT_ENDPOINT);
        const digest = createHash('sha256').update(`${id} ${url}`).digest('hex').slice(0, 12);
        const replica = new Replica(label, digest, transport, this.timing, (notice) => this.options.onNotice?.(notice));
        replica.gate.resume(this.reached[digest] ?? 0);
        return replica;
      });
      this.replicas.set(id, replicas);
    }
    return replicas;
  }
}

function unlessAborted<T>(promise: Promise<T>, signal?: AbortSignal): Promise<T> {
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason as Error);
    signal?.addEventListener('abort', abort);
    void promise.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}
