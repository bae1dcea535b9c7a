import { Client, Connection } from '@temporalio/client';
import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';
import { ColloquyError, InputError, messageOf } from '../core/errors.ts';
import type { Environment } from '../core/model/endpoints.ts';

export interface Cluster {
  client: Client;
  namespace: string;
  connectionOptions: ClientConnectConfig['connectionOptions'];
}

/** The cluster that the environment or a profile names, read as the `temporal` CLI reads it. */
export function configuredCluster(env: Environment): ClientConnectConfig | undefined {
  try {
    const config = loadClientConnectConfig({ overrideEnvVars: env as Record<string, string> });
    return config.connectionOptions.address ? config : undefined;
  } catch (error) {
    throw new InputError(
      `Cannot read the Temporal settings: ${messageOf(error)}. Check the TEMPORAL_* variables and the profile.`,
    );
  }
}

export async function connect(
  { connectionOptions, namespace = 'default' }: ClientConnectConfig,
  waitMs = 10_000,
): Promise<Cluster> {
  const connection = Connection.lazy({
    ...connectionOptions,
    connectTimeout: waitMs,
    // gRPC's own back-off grows to two minutes, and the run would stay idle that long after an outage.
    channelArgs: { 'grpc.max_reconnect_backoff_ms': 1000 },
  });
  try {
    await connection.ensureConnected();
    await connection.workflowService.describeNamespace({ namespace });
  } catch (error) {
    await connection.close();
    throw new ColloquyError(
      `Cannot use Temporal at ${connectionOptions.address}, namespace "${namespace}": ${messageOf(error)}\n` +
        'Check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and the credentials, or unset them to use the built-in server.',
    );
  }
  return { client: new Client({ connection, namespace }), namespace, connectionOptions };
}

export function isTemporalAt(address: string): Promise<boolean> {
  return connect({ connectionOptions: { address } }, 500).then(
    ({ client }) => client.connection.close().then(() => true),
    () => false,
  );
}
