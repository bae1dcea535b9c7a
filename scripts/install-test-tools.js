// The tests check Colloquy's files with the Python libraries that its users open them with.
import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';

const VENV = '.cache/python';
const PACKAGES = ['datasets>=4,<6', 'pyarrow', 'pandas'];
const run = (command, args) => execFileSync(command, args, { stdio: ['ignore', 2, 2] });

if (!existsSync(`${VENV}/installed`)) {
  console.error(`Installing ${PACKAGES.join(', ')} into ${VENV} (once).`);
  run('python3', ['-m', 'venv', VENV]);
  run(`${VENV}/bin/python`, ['-m', 'pip', 'install', '--quiet', ...PACKAGES]);
  writeFileSync(`${VENV}/installed`, '');
}

// Now, so that no test has to wait for it.
const { temporalBinary } = await import('../dist/worker/temporal-binary.js');
await temporalBinary(console.error);
