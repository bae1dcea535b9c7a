import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import seedrandom from 'seedrandom';
import type { ToolUse } from '../../bench/generate/release-check.ts';
import type { InterceptedRequest } from '../../core/model/simulator/options.ts';
import { startMcpServer, textResult } from '../support/mcp-server.ts';

/** A call this close to a kill may have been on its way from Temporal, or its result on its way back. */
const IN_TRANSIT_MS = 1000;

export interface ToolCounts {
  recorded: number;
  repeated: number;
}

type Server = Awaited<ReturnType<typeof startMcpServer>>;

/** The chaos run's MCP server, and its own record of every time that its tool ran. */
export class ChaosTools implements ToolUse, AsyncDisposable {
  static readonly JOB_KEY = { mcp: 'shop', only: ['find_order'] };
  readonly #runs: { id: string; startedAt: number; endedAt: number }[] = [];
  readonly #released: string[] = [];
  readonly #server: Server;
  readonly #share: number;

  static async start(share: number, latencyMs: number): Promise<ChaosTools> {
    return new ChaosTools(await startMcpServer(), share, latencyMs);
  }

  constructor(server: Server, share: number, latencyMs: number) {
    this.#server = server;
    this.#share = share;
    server.answer = async ({ id }: { id: string }) => {
      this.#runs.push({ id, startedAt: performance.now(), endedAt: performance.now() + latencyMs });
      await sleep(latencyMs);
      return textResult(id);
    };
  }

  get env(): Record<string, string> {
    return this.#server.env();
  }

  isOffered(prompt: string): boolean {
    return seedrandom.alea(prompt)() < this.#share;
  }

  /** The simulator calls a tool whenever it has one, so the other conversations' tools are hidden from it. */
  readonly intercept = ({ body }: InterceptedRequest): undefined => {
    if (body.tools && !this.isOffered(body.messages[0]?.content ?? '')) delete body.tools;
  };

  onResult(content: string): void {
    this.#released.push(content);
  }

  /** Throws unless the release holds each call once, and a call ran again only if a kill had cut it off. */
  check(killTimes: number[]): ToolCounts {
    const runsById = Map.groupBy(this.#runs, ({ id }) => id);
    assert.deepEqual(
      this.#released.toSorted(),
      [...runsById.keys()].map(String).sort(),
      'the calls that the MCP server ran',
    );
    const unrecorded = [...runsById.values()].flatMap((runs) => runs.slice(0, -1));
    const withNoKill = unrecorded.filter(
      ({ startedAt, endedAt }) =>
        !killTimes.some((at) => at >= startedAt - IN_TRANSIT_MS && at <= endedAt + IN_TRANSIT_MS),
    );
    assert.deepEqual(withNoKill, [], 'tool calls that ran again although no kill had cut them off');
    return { recorded: runsById.size, repeated: unrecorded.length };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#server.stop();
  }
}
