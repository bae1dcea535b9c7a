import { existsSync } from 'node:fs';
import { chromium } from 'playwright-core';
import which from 'which';

const PROGRAMS = [
  'chromium',
  'chromium-browser',
  'google-chrome',
  '/Applications/Chromium.app/Contents/MacOS/Chromium',
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
];

/** The path of the system's Chromium or Chrome, or else of the one that Playwright has downloaded. */
export function findChromium() {
  const installed = PROGRAMS.flatMap((name) => which.sync(name, { nothrow: true }) ?? []);
  return [...installed, chromium.executablePath()].find((path) => existsSync(path));
}

/** Starts a headless browser. `npm test` installs one before any test runs. */
export function launchChromium() {
  const executablePath = findChromium();
  if (!executablePath) throw new Error('Chromium is missing. Run "npm run pretest" to install it.');
  return chromium.launch({ executablePath });
}
