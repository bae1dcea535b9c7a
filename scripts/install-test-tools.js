// Installs what the tests need besides npm packages. Anything that is already there is kept.
import { spawnSync } from 'node:child_process';
import { findChromium } from '../test/support/chromium.ts';
import { PYTHON_FOLDER } from '../test/support/python.ts';
import { temporalBinary } from '../worker/temporal-binary.ts';
import { pythonEnvironment } from './python-environment.ts';
import { installDebianPackage, IS_ROOT } from './system-packages.ts';

/** The tests open Colloquy's files with the same libraries as its users do. */
const PYTHON_PACKAGES = ['datasets==5.2.0', 'huggingface_hub==2.9.0', 'pandas==3.1.2', 'pyarrow==27.0.0'];

function installChromium() {
  const fromDebian = () => installDebianPackage('chromium');
  const fromPlaywright = () =>
    spawnSync('npx', ['playwright-core', 'install', '--no-shell', 'chromium'], { stdio: ['ignore', 2, 2] });
  // Root usually means a bare container, which also lacks the system libraries that Debian's package brings along.
  // Anyone else is asked for sudo only if Playwright's download, which needs no special rights, fails.
  for (const install of IS_ROOT ? [fromDebian, fromPlaywright] : [fromPlaywright, fromDebian]) {
    install();
    if (findChromium()) return;
  }
  throw new Error("The report's tests need Chromium or Chrome, and it could not be installed. Put one on PATH.");
}

await pythonEnvironment(PYTHON_FOLDER, PYTHON_PACKAGES);
await temporalBinary(console.error);
if (!findChromium()) installChromium();
