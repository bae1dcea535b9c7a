import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const MAX_GROWTH_BYTES = 200e6;

let collect: (() => void) | undefined;

export function collectGarbage(): void {
  if (!collect) {
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc') as () => void;
    // The flag is the whole process's, which may be a program that embeds Colloquy.
    if (!globalThis.gc) setFlagsFromString('--no-expose-gc');
  }
  collect();
}

/**
 * DuckDB frees a chunk only when V8 collects its wrapper, and V8 cannot see the chunk's size. A worker with a large heap
 * collects so seldom that gigabytes pile up. The result is called after each chunk, and collects when memory has grown.
 */
export function chunkSweeper(): () => void {
  let least = process.memoryUsage.rss();
  return () => {
    const bytes = process.memoryUsage.rss();
    least = Math.min(least, bytes);
    if (bytes - least < MAX_GROWTH_BYTES) return;
    collectGarbage();
    least = bytes;
  };
}
