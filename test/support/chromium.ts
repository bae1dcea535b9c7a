import { chromium } from 'playwright-core';
import which from 'which';

/** The Chromium or Chrome on PATH, headless. */
export function launchChromium() {
  const [executablePath] = ['chromium', 'chromium-browser', 'google-chrome'].flatMap(
    (name) => which.sync(name, { nothrow: true }) ?? [],
  );
  if (!executablePath) throw new Error("The report's tests need Chromium. Install it, and put it on PATH.");
  return chromium.launch({ executablePath });
}
