// Compiles to dist/ and bundles the workflows, so that no worker runs webpack when it starts.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';

const BUNDLE = 'dist/workflow-bundle.js';
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

// Types are checked by `npm run typecheck`; a build only has to be quick.
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '--noCheck'], { stdio: ['ignore', 2, 2] });
chmodSync('dist/client/cli.js', 0o755);

const inputs = [
  'package-lock.json',
  'temporal-config/names.ts',
  ...readdirSync('workflows').map((name) => `workflows/${name}`),
];
if (inputs.some((path) => changedAt(path) > changedAt(BUNDLE))) {
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: resolve('dist/workflows/index.js'),
    logger: new DefaultLogger('WARN'),
  });
  writeFileSync(`${BUNDLE}.${process.pid}`, code);
  renameSync(`${BUNDLE}.${process.pid}`, BUNDLE);
}
