import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { note } from '../../client/terminal.ts';
import { packagePath } from '../../core/package.ts';
import { openingsOf } from './inputs.ts';
import { launch, run } from './processes.ts';
import type { Tool, Trial } from './tool.ts';

interface Peer {
  /** The first is the peer itself. */
  requirements: string[];
  /** Its best setting, as a multiple of the calls that should be in flight. */
  oversubscribe?: number;
}

const PEERS: Record<string, Peer> = {
  // Its `inference` extra would also install vLLM, 9 GB that a client does not use.
  datatrove: { requirements: ['datatrove[io]==0.10.1', 'aiofiles', 'aiosqlite', 'httpx', 'openai'] },
  'data-designer': { requirements: ['data-designer==0.9.7'] },
  curator: { requirements: ['bespokelabs-curator==0.1.31'] },
  // Most of a batch is finished, or waiting for its slowest call.
  distilabel: { requirements: ['distilabel[openai]==1.5.3', 'requests'], oversubscribe: 4 },
};

/** No telemetry, hosted viewer or download: the simulator is all that a peer talks to. */
const OFFLINE = {
  DO_NOT_TRACK: '1',
  NEMO_TELEMETRY_ENABLED: 'false',
  TELEMETRY_ENABLED: 'false',
  CURATOR_VIEWER: 'false',
  LITELLM_LOCAL_MODEL_COST_MAP: 'True',
  HF_HUB_DISABLE_TELEMETRY: '1',
  HF_HUB_OFFLINE: '1',
  HF_DATASETS_OFFLINE: '1',
  no_proxy: '*',
  NO_PROXY: '*',
};

const venv = (name: string, ...parts: string[]): string => packagePath('.cache', 'bench', name, ...parts);

async function install(name: string, requirements: string[]): Promise<void> {
  const installed = venv(name, `installed-${requirements.join('+')}`);
  if (existsSync(installed)) return;
  note(`Installing ${requirements[0]}`);
  const uv = venv('uv', 'bin', 'uv');
  if (!existsSync(uv)) {
    await run('python3', ['-m', 'venv', '--python=3.11', venv('uv')]);
    await run(venv('uv', 'bin', 'pip'), ['install', 'uv']);
  }
  await run(uv, ['venv', '--allow-existing', venv(name)]);
  await run(uv, ['pip', 'install', '--python', venv(name), ...requirements]);
  await writeFile(installed, '');
}

function tuning(peer: Peer, { scenario, concurrency }: Trial): string[] {
  const { tokensPerMinute = Infinity } = scenario.endpoint;
  return [
    `--concurrency=${concurrency ?? scenario.bestConcurrency * (peer.oversubscribe ?? 1)}`,
    ...(tokensPerMinute < Infinity ? [`--tokens-per-minute=${Math.round(tokensPerMinute)}`] : []),
  ];
}

function peerTool(name: string, peer: Peer, tuned: boolean): Tool {
  return {
    async prepare(inputs) {
      await install(name, peer.requirements);
      await openingsOf(inputs);
      return peer.requirements[0]?.split('==')[1] ?? '';
    },
    async start(trial) {
      const { folder, inputs, log, url } = trial;
      const command = [
        venv(name, 'bin', 'python'),
        packagePath('bench', 'generate', 'peers', `run_${name.replace('-', '_')}.py`),
        `--openings=${await openingsOf(inputs)}`,
        `--count=${inputs.prompts}`,
        `--out=${join(folder, 'out')}`,
        ...(tuned ? tuning(peer, trial) : []),
      ];
      // With a home of its own, no run finds another's cache.
      return launch({ command, cwd: folder, log, env: { ...OFFLINE, HOME: folder, OPENAI_BASE_URL: url } });
    },
  };
}

export const PEER_TOOLS: Record<string, Tool> = Object.fromEntries(
  Object.entries(PEERS).flatMap(([name, peer]) => [
    [name, peerTool(name, peer, false)],
    [`${name}-tuned`, peerTool(name, peer, true)],
  ]),
);
