import { open, type FileHandle } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Mutex } from 'async-mutex';
import { InputError } from '../../errors.ts';
import type { Fault } from '../../generate/replies/faults.ts';
import type { Contender, Preference } from '../../generate/self-play/conversation.ts';
import type { Failure } from '../../model/outcome.ts';
import type { Spend } from '../../model/spend.ts';
import { FORMAT, syncPath } from '../../storage/folder/durable-file.ts';

/** One attempt at one pair in one order. The reply that people chose takes the assistant's place, and the other the rival's. */
export interface Attempt {
  pair: string;
  first: Contender;
  spend: Spend[];
  /** The judge's `maxTokens` at the time. Raising it is a reason to try a failed pair again. */
  maxTokens?: number;
  preference?: Preference;
  fault?: Fault;
  failure?: Failure;
}

/** Everything that one judge has answered in calibrations, as a file with one attempt per line. The caller locks it. */
export class AnswerLog {
  private readonly attempts = new Map<string, Attempt[]>();
  private readonly writing = new Mutex();
  private readonly file: FileHandle;

  private constructor(file: FileHandle) {
    this.file = file;
  }

  static async open(path: string): Promise<AnswerLog> {
    await using cleanup = new AsyncDisposableStack();
    const log = cleanup.use(new AnswerLog(await open(path, 'a+')));
    await syncPath(dirname(path));
    for (const line of (await log.file.readFile('utf8')).split('\n')) {
      const stored = parseLine(line);
      if (stored && stored.format > FORMAT) {
        throw new InputError(
          `${path} has format ${stored.format}, from a later Colloquy. Upgrade Colloquy to open it.`,
        );
      }
      if (stored) log.remember(stored);
    }
    cleanup.move();
    return log;
  }

  attemptsAt(pair: string, first: Contender): Attempt[] {
    return this.attempts.get(`${pair}/${first}`) ?? [];
  }

  /** Resolves once the attempt is on the disk. */
  async add(attempt: Attempt): Promise<void> {
    // The line break comes first, so that half a line from a crash cannot spoil the next one.
    await this.writing.runExclusive(() => this.file.appendFile(`\n${JSON.stringify({ format: FORMAT, ...attempt })}`));
    await this.file.datasync();
    this.remember(attempt);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.file.close();
  }

  private remember(attempt: Attempt): void {
    this.attempts.set(`${attempt.pair}/${attempt.first}`, [...this.attemptsAt(attempt.pair, attempt.first), attempt]);
  }
}

/** Undefined for a blank line, or for the half of one that a crash left. */
function parseLine(line: string): (Attempt & { format: number }) | undefined {
  try {
    return JSON.parse(line) as Attempt & { format: number };
  } catch {
    return undefined;
  }
}
