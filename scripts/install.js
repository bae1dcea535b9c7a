// Installs the npm packages if they are missing or out of date, and builds. This is why `npm start` and `npm test`
// work in a fresh clone.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

// `npm install` can write the lockfile a moment after its record of what is installed.
const TOLERANCE_MS = 5000;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json') - TOLERANCE_MS) {
  execSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund', { stdio: ['ignore', 2, 2] });
}
await import('./build.js');
