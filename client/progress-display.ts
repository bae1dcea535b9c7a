import { SingleBar } from 'cli-progress';
import { formatBytes } from '../core/format.ts';
import { note, printable } from './terminal.ts';

const PLAIN_LINE_EVERY_MS = 10_000;

/** Progress on stderr: a bar in a terminal, and a plain line now and then elsewhere. */
export class ProgressDisplay {
  private bar?: SingleBar;
  private printedAt = Date.now() - PLAIN_LINE_EVERY_MS + 2000;

  update(done: number, total: number, text: string): void {
    if (process.stderr.isTTY) {
      if (!this.bar) {
        this.bar = new SingleBar({
          format: '{bar} {text}',
          barsize: 16,
          barCompleteChar: '█',
          barIncompleteChar: '░',
          clearOnComplete: true,
          linewrap: true,
          gracefulExit: false,
        });
        this.bar.start(total, done, { text: '' });
      }
      this.bar.setTotal(total);
      this.bar.update(done, { text: printable(text).slice(0, Math.max(process.stderr.columns - 18, 20)) });
    } else if (Date.now() - this.printedAt >= PLAIN_LINE_EVERY_MS) {
      this.printedAt = Date.now();
      note(text);
    }
  }

  /** A line that stays. The bar returns below it with the next update. */
  readonly notice = (text: string): void => {
    this.clear();
    note(text);
  };

  readonly download = ({ file, bytes, total }: { file: string; bytes: number; total: number }): void => {
    this.update(bytes, total, `Loading ${formatBytes(bytes)} of ${formatBytes(total)}: ${file}`);
  };

  clear(): void {
    this.bar?.stop();
    this.bar = undefined;
  }
}
