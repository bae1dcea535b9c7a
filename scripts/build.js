// Compiles the sources to dist/, and bundles the workflows so that no worker has to run webpack when it starts.
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, globSync, readdirSync, readFileSync } from 'node:fs';
import { renameSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { runProgram } from './run-program.js';

const BUNDLE = 'dist/workflow-bundle.js';
/** Lists the files that the bundle was made from, with one hash of their contents. */
const BUNDLE_INPUTS = 'dist/workflow-bundle.inputs';

/** The compiler never deletes the output of a source file that was moved or removed. */
function removeStaleOutput() {
  for (const output of globSync('dist/**/*.{js,d.ts}')) {
    const source = relative('dist', output).replace(/\.(js|d\.ts)$/, '.ts');
    if (output !== BUNDLE && !existsSync(source)) rmSync(output, { force: true });
  }
  // In reverse order, a folder comes after the folders inside it.
  for (const folder of globSync('dist/*/**/').toSorted().toReversed()) {
    if (readdirSync(folder).length === 0) rmdirSync(folder);
  }
}

function hashOf(files) {
  const hash = createHash('sha256');
  for (const file of files) hash.update(existsSync(file) ? readFileSync(file) : 'missing').update('\0');
  return hash.digest('hex');
}

function isBundleCurrent() {
  if (!existsSync(BUNDLE) || !existsSync(BUNDLE_INPUTS)) return false;
  const { files, hash } = JSON.parse(readFileSync(BUNDLE_INPUTS, 'utf8'));
  return hashOf(files) === hash;
}

async function bundleWorkflows() {
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  // The lockfile stands for everything that the bundle takes from node_modules.
  const files = ['package-lock.json', 'scripts/build.js'];
  const recordInputs = (compiler) =>
    compiler.hooks.done.tap('record-inputs', ({ compilation }) => {
      const paths = [...compilation.fileDependencies].map((path) => relative('.', path));
      files.push(...paths.filter((path) => path.startsWith('dist/') && path.endsWith('.js')));
    });
  const { code } = await bundleWorkflowCode({
    workflowsPath: resolve('dist/workflows/index.js'),
    logger: new DefaultLogger('WARN'),
    webpackConfigHook: (config) => ({ ...config, plugins: [...(config.plugins ?? []), recordInputs] }),
  });
  writeAtomically(BUNDLE, code);
  writeAtomically(BUNDLE_INPUTS, JSON.stringify({ files, hash: hashOf(files) }));
}

/** A worker that starts during a build must not read half a file. */
function writeAtomically(path, text) {
  writeFileSync(`${path}.${process.pid}`, text);
  renameSync(`${path}.${process.pid}`, path);
}

// `npm run typecheck` checks the types, so the build skips that to stay quick.
runProgram(process.execPath, 'node_modules/typescript/bin/tsc', '--noCheck');
removeStaleOutput();
chmodSync('dist/client/cli.js', 0o755);
if (!isBundleCurrent()) await bundleWorkflows();
