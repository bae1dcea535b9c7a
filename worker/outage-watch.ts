import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { TURN_HEARTBEAT_MS } from '../temporal-config/names.ts';

/** Long enough for every turn whose result was dropped to have timed out, and to have been retried. */
const RECOVERY_MS = TURN_HEARTBEAT_MS;
/** A shorter outage costs no result: the SDK keeps trying to deliver them for ten seconds. */
const HARMLESS_MS = 6000;

/** Notices when the Temporal server cannot be reached, and says so once. */
export class OutageWatch {
  private downSince?: number;
  private recoveredAt = -Infinity;

  constructor(client: Client, onNotice: (notice: string) => void, signal: AbortSignal) {
    void this.watch(client, onNotice, signal);
  }

  get justRecovered(): boolean {
    return this.hasLasted || Date.now() - this.recoveredAt < RECOVERY_MS;
  }

  private get hasLasted(): boolean {
    return this.downSince !== undefined && Date.now() - this.downSince > HARMLESS_MS;
  }

  private async watch({ connection }: Client, onNotice: (notice: string) => void, signal: AbortSignal): Promise<void> {
    while (await sleep(1000, true, { signal, ref: false }).catch(() => false)) {
      const asked = Date.now();
      const answers = await connection
        .withDeadline(asked + 3000, () => connection.workflowService.getSystemInfo({}))
        .then(
          () => true,
          () => false,
        );
      if (signal.aborted) return;
      if (!answers && this.downSince === undefined)
        onNotice('Waiting for the Temporal server, which does not answer. No reply is lost.');
      if (answers && this.downSince !== undefined) onNotice('The Temporal server answers again.');
      if (answers && this.hasLasted) this.recoveredAt = Date.now();
      this.downSince = answers ? undefined : (this.downSince ?? asked);
    }
  }
}
