import { exchange, language } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

export const ayaDataset: Source = {
  name: 'aya_dataset',
  repo: 'CohereLabs/aya_dataset',
  kind: 'instructions',
  rawRows: 204_112,
  terms: { licence: 'Apache-2.0', commercial: true, redistributable: true },
  files: { glob: 'data/{train,test}-*.parquet', count: 2 },
  columns: { inputs: 'text', targets: 'text', language_code: 'text' },
  mapping: { messages: exchange('inputs', 'targets'), language: language('language_code') },
  notes:
    "Written or edited by people. A dialect takes its macrolanguage's code; Cebuano, Filipino and Northern Sotho have none. The contributors' demographics are left out.",
};
