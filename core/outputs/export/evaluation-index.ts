import { MAX_RUN_WEIGHT, RUN_WEIGHT, WordList } from './word-list.ts';

/** A run that this many evaluation prompts share is probably part of a template. */
const COMMON_RUN_COUNT = 8;
const NONE = -1;

/** A tree of short prompts, with one level for each word. */
interface WordTree {
  branches?: Map<number, WordTree>;
  /** The prompt that ends here. */
  prompt?: number;
}

/**
 * Finds the evaluation prompt that a conversation overlaps. A run is eight consecutive words. A conversation overlaps
 * a prompt if the runs that they share cover over half of the prompt, or if it holds all of a prompt shorter than a run.
 *
 * The words of all prompts lie end to end in one list. A run's id is the position where it first occurs there.
 */
export class EvaluationIndex {
  private readonly prompts: WordList;
  private readonly shortPrompts: WordTree = {};
  /** An open-addressing hash table of run ids. Millions of runs in a `Map` would take several times the memory. */
  private readonly slots: Int32Array;
  /** By position: the run that starts there, its prompt, and the weight that it adds to the run before it. */
  private readonly runAt: Int32Array;
  private readonly promptAt: Int32Array;
  private readonly addedWeightAt: Uint8Array;
  /** Linked lists of the positions at which each run is looked up: the first by run id, and the next by position. */
  private readonly firstUse: Int32Array;
  private readonly nextUse: Int32Array;
  /** By run id: the number of the last search that came across it. */
  private readonly runSeenIn: Int32Array;
  /** By prompt: a conversation can overlap it only if the linked runs that they share cover more than this weight. */
  private readonly neededWeights: Float64Array;
  private searchCount = 0;
  private readonly searched = new WordList();

  /** Each text of `prompts` is one evaluation prompt. */
  constructor(prompts: WordList) {
    const byPosition = (): Int32Array => new Int32Array(prompts.length).fill(NONE);
    this.prompts = prompts;
    this.slots = new Int32Array(2 ** Math.ceil(Math.log2(1.5 * prompts.length + 2))).fill(NONE);
    this.runAt = byPosition();
    this.firstUse = byPosition();
    this.nextUse = byPosition();
    this.promptAt = new Int32Array(prompts.length);
    this.addedWeightAt = new Uint8Array(prompts.length);
    this.neededWeights = new Float64Array(prompts.textCount);

    const runCounts = new Int32Array(prompts.length);
    for (let prompt = 0; prompt < prompts.textCount; prompt++) this.addRuns(prompt, runCounts);
    for (let prompt = 0; prompt < prompts.textCount; prompt++) this.linkRuns(prompt, runCounts);
    this.runSeenIn = runCounts.fill(0);
  }

  /** The index of a prompt that these user turns overlap, if there is one. A run does not span two turns. */
  find(turns: readonly string[]): number | undefined {
    const words = this.searched.clear();
    const search = ++this.searchCount;
    const sharedRuns: number[] = [];
    for (const turn of turns) {
      const from = words.length;
      words.add(turn);
      const short = this.findShortPrompt(from, words.length);
      if (short !== undefined) return short;
      words.forEachRun(from, words.length, (start, end) => {
        const run = this.slots[this.slotOf(words, start, end)] as number;
        if (run === NONE || this.runSeenIn[run] === search) return;
        this.runSeenIn[run] = search;
        sharedRuns.push(run);
      });
    }
    const isShared = (run: number): boolean => this.runSeenIn[run] === search;
    for (const [prompt, weight] of this.maxCoveredWeights(sharedRuns, isShared)) {
      if (weight > (this.neededWeights[prompt] as number) && this.shortfall(prompt, isShared) < 0) return prompt;
    }
    return undefined;
  }

  /** For each prompt that has any of these runs, a quick upper bound on the weight that they cover. */
  private maxCoveredWeights(runs: readonly number[], isShared: (run: number) => boolean): Map<number, number> {
    const weights = new Map<number, number>();
    for (const run of runs) {
      for (let use = this.firstUse[run] as number; use !== NONE; use = this.nextUse[use] as number) {
        const prompt = this.promptAt[use] as number;
        const previous = this.runAt[use - 1] ?? NONE;
        const added = previous !== NONE && isShared(previous) ? (this.addedWeightAt[use] as number) : MAX_RUN_WEIGHT;
        weights.set(prompt, (weights.get(prompt) ?? 0) + added);
      }
    }
    return weights;
  }

  private addRuns(prompt: number, runCounts: Int32Array): void {
    const { prompts, slots } = this;
    const [from, to] = prompts.rangeOf(prompt);
    this.promptAt.fill(prompt, from, to);
    let previousEnd = from;
    prompts.forEachRun(from, to, (start, end) => {
      this.addedWeightAt[start] = prompts.weightOf(previousEnd, end);
      previousEnd = end;
      const slot = this.slotOf(prompts, start, end);
      if (slots[slot] === NONE) slots[slot] = start;
      const run = (this.runAt[start] = slots[slot] as number);
      runCounts[run] = (runCounts[run] as number) + 1;
    });
    if (to === from || prompts.weightOf(from, to) >= RUN_WEIGHT) return;
    let tree = this.shortPrompts;
    for (const word of prompts.hashes.subarray(from, to)) tree = (tree.branches ??= new Map()).getOrInsert(word, {});
    tree.prompt ??= prompt;
  }

  /**
   * Makes a prompt findable by its runs, except for its commonest ones, as long as those alone cover no more than half
   * of it. Otherwise a conversation that has a benchmark's instructions would be compared with each of its prompts.
   */
  private linkRuns(prompt: number, runCounts: Int32Array): void {
    const countOf = (run: number): number => runCounts[run] as number;
    let limit = COMMON_RUN_COUNT;
    while ((this.neededWeights[prompt] = this.shortfall(prompt, (run) => countOf(run) >= limit)) < 0) limit *= 2;
    const [from, to] = this.prompts.rangeOf(prompt);
    for (let position = from; position < to; position++) {
      const run = this.runAt[position] as number;
      if (run === NONE || countOf(run) >= limit) continue;
      this.nextUse[position] = this.firstUse[run] as number;
      this.firstUse[run] = position;
    }
  }

  /** Half of a prompt's weight, less what the shared runs cover. It is negative if they cover over half. */
  private shortfall(prompt: number, isShared: (run: number) => boolean): number {
    const { prompts } = this;
    const [from, to] = prompts.rangeOf(prompt);
    let covered = 0;
    let coveredUpTo = from;
    prompts.forEachRun(from, to, (start, end) => {
      if (!isShared(this.runAt[start] as number)) return;
      covered += prompts.weightOf(Math.max(start, coveredUpTo), end);
      coveredUpTo = end;
    });
    return prompts.weightOf(from, to) / 2 - covered;
  }

  /** The slot that holds this run, or else the empty slot where it belongs. */
  private slotOf(words: WordList, start: number, end: number): number {
    const { slots, prompts } = this;
    const mask = slots.length - 1;
    for (let slot = words.hashOf(start, end) & mask; ; slot = (slot + 1) & mask) {
      const run = slots[slot] as number;
      if (run === NONE || words.matches(start, end, prompts, run)) return slot;
    }
  }

  private findShortPrompt(from: number, to: number): number | undefined {
    const { hashes } = this.searched;
    if (!this.shortPrompts.branches) return undefined;
    for (let start = from; start < to; start++) {
      let tree: WordTree | undefined = this.shortPrompts;
      for (let at = start; tree && at < to; at++) {
        tree = tree.branches?.get(hashes[at] as number);
        if (tree?.prompt !== undefined) return tree.prompt;
      }
    }
    return undefined;
  }
}
