import assert from 'node:assert/strict';
import { isTrainingSplit, splitOfFile, trainingFiles } from '../../../../core/combine/schema/splits.ts';

describe('recognising a split', () => {
  const paths = {
    test: `test.jsonl test/0000.jsonl Test.CSV harmless-base/test.jsonl.gz data/test_sft-00000-of-00001-ab12.parquet
      test-00001.jsonl gsm8k_test.jsonl faq.test.json test_data.csv default/test/0.parquet eval.jsonl test1.jsonl`,
    validation: 'validation.jsonl askhr/validation.json dev.tsv dev-v1.1.json val/part-3.parquet 2023_oasst_val.jsonl',
    train: `train_sft-00000-of-00003.parquet latest.jsonl contest/a.jsonl test-drive-questions.csv dev-tools.csv
      dev_tools.csv web-dev.csv blood-test.md protest_2020.csv dev/train.jsonl test-prep/a.csv interval.json 0000.parquet`,
  };
  for (const [split, list] of Object.entries(paths)) {
    it(`finds the files of ${split}`, () => {
      for (const path of list.split(/\s+/)) assert.equal(splitOfFile(path), split, path);
    });
  }

  it('takes any held-out word in the name of a split', () => {
    const names = ['train', 'train_sft', 'test_gen', 'validation_matched', 'latest'];
    assert.deepEqual(names.filter(isTrainingSplit), ['train', 'train_sft', 'latest']);
  });

  it('holds out an ambiguous name only beside its training twin', () => {
    const files = ['faq-train.csv', 'faq-test.csv', 'blood-test.csv', 'test.csv'];
    assert.deepEqual(trainingFiles(files), ['faq-train.csv', 'blood-test.csv']);
  });
});
