import type { ChatRequest } from './chat-request.ts';
import { classifyReply } from './classify-reply.ts';
import type { Outcome } from './outcome.ts';
import type { ReadOptions } from './read-body.ts';
import { capOf, NO_CHANGES, RequestFormat, withFix, type RequestBody } from './request-format.ts';
import { StreamPolicy, wasCutByGateway, type StreamBudget } from './stream-policy.ts';
import type { ReplyHeaders, Transport } from './transport.ts';
import { readUsage } from './usage.ts';

/** A gateway that gives up sooner than this has not reached the model. */
const MIN_BILLED_MS = 1000;

export interface CompleteOptions extends Omit<ReadOptions, 'startedAt'> {
  isProbe: boolean;
  /** See `CallContext.lastResort`. */
  lastResort: boolean;
  /** Called if the call is sent as a stream. */
  onStream?: () => void;
}

/** An outcome, with the HTTP status and headers that it came with. */
export type Reply = Outcome & { status?: number; headers?: ReplyHeaders };

/** Gets one reply from one model on one server, in whatever form of request that server takes. */
export class ChatClient {
  private readonly format = new RequestFormat();
  private readonly policy: StreamPolicy;
  private readonly transport: Transport;
  private readonly budget: StreamBudget;

  constructor(transport: Transport, budget: StreamBudget) {
    this.transport = transport;
    this.budget = budget;
    this.policy = new StreamPolicy(budget);
  }

  /** If the server rejects a part of the request, this tries again at once without it. */
  async complete(request: ChatRequest, options: CompleteOptions): Promise<Reply> {
    const wantsStream = this.policy.shouldStream(options.isProbe);
    let changes = NO_CHANGES;
    let body = this.format.buildRequest(request, changes, wantsStream);
    let lackOfCredit: string | undefined;
    for (;;) {
      const reply = await this.post(body, options);
      if (reply.kind === 'completion') {
        const cap = capOf(body) ?? Infinity;
        // The reply would have fitted if the account could pay for it, so the prompt is not to blame.
        if (lackOfCredit && reply.cutOff && !reply.stoppedEarly) return { ...reply, kind: 'hold', cause: lackOfCredit };
        // What the account can afford changes with every call and top-up, so it is not remembered.
        this.format.remember(request, lackOfCredit ? { ...changes, cap: undefined } : changes);
        if (cap >= request.maxTokens) return reply;
        // The cap may have been lowered for a quota that has since been refilled, so the next try asks for all of it.
        if (reply.cutOff) this.format.forgetCap();
        return { ...reply, loweredCap: cap };
      }
      if (!reply.fix || reply.usage) return reply;
      if (reply.kind === 'hold') lackOfCredit = reply.cause;
      changes = withFix(changes, reply.fix, body);
      const changed = this.format.buildRequest(request, changes, wantsStream);
      if (JSON.stringify(changed) === JSON.stringify(body)) return reply;
      body = changed;
    }
  }

  private async post(sent: RequestBody, options: CompleteOptions): Promise<Reply> {
    const startedAt = performance.now();
    if (sent.stream) options.onStream?.();
    this.budget.open += Number(sent.stream);
    const raw = await this.transport.post(sent, options);
    this.budget.open -= Number(sent.stream);
    const ms = performance.now() - startedAt;

    const outcome = classifyReply(raw, { sent, lastResort: options.lastResort, quote: this.transport.secrets.quote });
    if (!options.isProbe || sent.stream) this.policy.record(sent.stream, raw, outcome, ms);
    // The model behind a gateway works on after the cut. Its input is all that can be counted.
    const unseenCost = ms > MIN_BILLED_MS && wasCutByGateway(raw, ms) ? readUsage({}, sent, '') : undefined;
    return { ...unseenCost, ...outcome, status: raw.status, headers: raw.headers };
  }
}
