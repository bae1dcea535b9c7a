import { DefaultLogger, makeTelemetryFilterString, Runtime, type LogEntry } from '@temporalio/worker';

let installed = false;

/** Sets up the SDK for this process, unless the program that embeds Colloquy already has. */
export function installRuntime(onNotice: (notice: string) => void, metricsAddress?: string): void {
  if (installed) return;
  installed = true;
  // The SDK warns of every retry and lost connection, which Colloquy reports once and in its own words.
  const level = process.env.COLLOQUY_DEBUG ? 'INFO' : 'ERROR';
  const show = ({ message, meta }: LogEntry): void =>
    onNotice(`Temporal: ${message}${meta?.error ? ` (${String(meta.error).slice(0, 300)})` : ''}`);
  try {
    Runtime.install({
      shutdownSignals: [],
      logger: new DefaultLogger(level, show),
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: level, other: 'ERROR' }), forward: {} },
        ...(metricsAddress ? { metrics: { prometheus: { bindAddress: metricsAddress } } } : {}),
      },
    });
  } catch (error) {
    if ((error as Error).name !== 'IllegalStateError') throw error;
  }
}
