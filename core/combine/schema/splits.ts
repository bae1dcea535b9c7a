// The one rule for telling training data from held-out data by name, for raw sources and for prompts alike.

export const SPLITS = ['train', 'validation', 'test'] as const;
export type Split = (typeof SPLITS)[number];

const SPLIT_WORDS = new Map<string, Split>([
  ...['train', 'training'].map((word) => [word, 'train'] as const),
  ...['validation', 'valid', 'val', 'dev'].map((word) => [word, 'validation'] as const),
  ...['test', 'testing', 'eval', 'evaluation'].map((word) => [word, 'test'] as const),
]);

/** Numbers, versions and words that may follow a split's name without making it a title, as in `test_data_v2`. */
const FILLER = /^(v?\d+|part\d*|shard\d*|data|dataset|set|split|sft|gen|prefs)$/;
/** In the Hub's shard names, everything before `-00000-of-00003` is the name of a split. */
const SHARD = /^(.+?)-\d{5}-of-\d{5}/;

const wordsOf = (name: string): string[] => name.toLowerCase().split(/[\s_.-]+/);

/** For a name that is known to be a split's, such as `test_sft` in a saved `DatasetDict`. */
function splitNamed(name: string): Split | undefined {
  const splits = wordsOf(name).flatMap((word) => SPLIT_WORDS.get(word) ?? []);
  return splits.find((split) => split !== 'train') ?? splits[0];
}

/** For a file or folder, whose name may only happen to hold such a word, as `dev-tools` and `web-dev` do. */
function splitSuggestedBy(name: string): Split | undefined {
  const words = wordsOf(name).filter((word) => word && !FILLER.test(word));
  const last = words.at(-1) ?? '';
  const isWholeNameOrSuffix = words.length === 1 || new RegExp(`[_.]${RegExp.escape(last)}`, 'i').test(name);
  return isWholeNameOrSuffix ? SPLIT_WORDS.get(last.replace(/\d+$/, '')) : undefined;
}

/** The split of a file, from its path inside a dataset. The name nearest to the file decides; with none, it is `train`. */
export function splitOfFile(relativePath: string): Split {
  const [file = '', ...folders] = relativePath.split(/[\\/]/).reverse();
  const shardName = SHARD.exec(file)?.[1];
  const own = shardName ? splitNamed(shardName) : splitSuggestedBy(file.replace(/\.\w+(\.gz)?$/i, ''));
  return own ?? folders.map(splitSuggestedBy).find(Boolean) ?? 'train';
}

export function isTrainingFile(relativePath: string): boolean {
  return splitOfFile(relativePath) === 'train';
}

export function isTrainingSplit(name: string): boolean {
  return (splitNamed(name) ?? 'train') === 'train';
}

/**
 * The training files among all the files of one dataset. Seeing them together settles names that are ambiguous alone:
 * `faq-test.csv` is held out if there is a `faq-train.csv` beside it.
 */
export function trainingFiles(relativePaths: string[]): string[] {
  const all = new Set(relativePaths.map((path) => path.toLowerCase()));
  const hasTrainingTwin = (path: string): boolean =>
    [...path.matchAll(/[a-z]+/g)].some(
      ({ 0: word, index }) =>
        !isTrainingSplit(word) && all.has(`${path.slice(0, index)}train${path.slice(index + word.length)}`),
    );
  return relativePaths.filter((path) => isTrainingFile(path) && !hasTrainingTwin(path.toLowerCase()));
}
