import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'colloquy-test-')));
process.once('exit', () => rmSync(root, { recursive: true, force: true }));

/** A new folder holding `files` (relative path to content), removed when the tests end. */
export function scratch(files = {}) {
  const folder = mkdtempSync(join(root, 'case-'));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
